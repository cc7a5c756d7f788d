package mem

import (
	"testing"
	"testing/fstest"
)

func TestTheLimitsOfACgroupCount(t *testing.T) {
	const (
		memory, swap = 1000, 200
		unified      = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		hybrid       = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n" +
			"40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n" +
			"46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
		task = "0::/slurm/job_7/step_0/task_3\n"
	)
	for _, c := range []struct {
		name, mounts, groups string
		files                map[string]string
		want                 int
	}{
		{"no cgroups", "", "", nil, 1200},
		{"v2 with no limit", unified, task, map[string]string{"slurm/job_7/memory.max": "max\n"}, 1200},
		{"v2 with more than the machine has", unified, task, map[string]string{"slurm/job_7/memory.max": "5000\n"}, 1200},
		{"v2 with swap", unified, task, map[string]string{"slurm/job_7/step_0/task_3/memory.max": "300\n"}, 500},
		{"v2 nested", unified, task, map[string]string{
			"slurm/job_7/step_0/task_3/memory.max": "max\n", "slurm/job_7/step_0/memory.max": "400\n", "slurm/job_7/memory.max": "300\n",
			"slurm/memory.swap.max": "0\n", "slurm/job_8/memory.max": "1\n",
		}, 300},
		{"v2 in a namespace", unified, "0::/\n", map[string]string{"memory.max": "300\n", "memory.swap.max": "50\n"}, 350},
		{
			"v2 mounted from below the root", `30 24 0:26 /a\134x2db:c /sys/fs/cgroup rw - cgroup2 cgroup2 rw`, `0::/a\x2db:c/inner`,
			map[string]string{"inner/memory.max": "300\n"}, 500,
		},
		{"v2 of another group", "30 24 0:26 /job /sys/fs/cgroup rw - cgroup2 cgroup2 rw", "0::/job2", map[string]string{"memory.max": "1\n"}, 1200},
		{"v1 with no limit", hybrid, "4:memory:/\n0::/\n", map[string]string{"memory/memory.stat": "hierarchical_memory_limit 9223372036854771712\n"}, 1200},
		{"v1 nested", hybrid, "5:cpu:/other\n4:memory:/job/step\n0::/\n", map[string]string{
			"memory/job/step/memory.stat": "cache 1\nhierarchical_memory_limit 300\nhierarchical_memsw_limit 320\n",
		}, 320},
		{
			"v1 in a container", "40 36 0:36 /docker/1f /sys/fs/cgroup/memory ro - cgroup cgroup rw,blkio,memory", "4:blkio,memory:/docker/1f\n",
			map[string]string{"memory/memory.stat": "hierarchical_memory_limit 300\n"}, 500,
		},
	} {
		root := fstest.MapFS{"proc/self/mountinfo": {Data: []byte(c.mounts)}, "proc/self/cgroup": {Data: []byte(c.groups)}}
		for name, text := range c.files {
			root["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := usable(root, memory, swap); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
