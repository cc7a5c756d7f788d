package launcher

import (
	"slices"
	"strconv"
	"strings"
)

// A launcher is how one of them describes a rank.
type launcher struct {
	// These are variables. A launcher that does not tell the size has none for it.
	rank, size string
	// applies, if set, must hold too: the rank's variable alone does not show this launcher.
	applies func(env Env) bool
	launch  func(env Env) string
	// hosts is the variable with the number of hosts. localSizes are those that may have the
	// number of ranks on this one.
	hosts      string
	localSizes []string
	// remote means that its ranks are taken to be on several hosts, unless it says otherwise.
	remote bool
	// daemons are the names of the program that is the parent of the ranks on a host, and
	// children is the variable with the number of those.
	daemons  []string
	children string
}

// The first that applies is believed, so the innermost come first: mpirun inside a Slurm
// allocation leaves Slurm's variables set, and torchrun is itself started by any of the others.
// Those that tell no size come last, since Slurm and Flux set their variables too. srun may be
// inside or outside any of them: see slurm.go.
var launchers = []launcher{
	{rank: EnvRank, size: EnvSize},
	{
		rank: "RANK", size: "WORLD_SIZE", applies: has("TORCHELASTIC_RUN_ID"), launch: torchLaunch,
		localSizes: []string{"LOCAL_WORLD_SIZE"}, remote: true, daemons: []string{"torchrun", "pt_elastic"},
	},
	{
		rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", launch: openMPILaunch,
		localSizes: []string{"OMPI_COMM_WORLD_LOCAL_SIZE"}, children: "OMPI_COMM_WORLD_LOCAL_SIZE",
		daemons: []string{"orted", "orterun", "prted", "prterun", "mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.openmpi"},
	},
	{
		rank: "PMI_RANK", size: "PMI_SIZE", launch: pmiLaunch,
		localSizes: []string{"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE"}, children: "MPI_LOCALNRANKS", daemons: hydraProxies,
	},
	{rank: "FLUX_TASK_RANK", size: "FLUX_JOB_SIZE", launch: fluxLaunch, hosts: "FLUX_JOB_NNODES", remote: true, daemons: []string{"flux-shell"}},
	{rank: "JSM_NAMESPACE_RANK", size: "JSM_NAMESPACE_SIZE", launch: jsrunLaunch, localSizes: []string{"JSM_NAMESPACE_LOCAL_SIZE"}, remote: true},
	{rank: slurmRank, size: slurmSize, applies: isSlurmTask, launch: slurmLaunch, hosts: "SLURM_STEP_NUM_NODES", daemons: []string{slurmDaemon}},
	// Other launchers of PyTorch programs follow torchrun.
	{rank: "RANK", size: "WORLD_SIZE", applies: has("WORLD_SIZE"), launch: torchLaunch, localSizes: []string{"LOCAL_WORLD_SIZE"}, remote: true},
	{rank: "PALS_RANKID", launch: palsLaunch, localSizes: []string{"PALS_LOCAL_SIZE"}, remote: true},
	{rank: "ALPS_APP_PE", launch: namedBy("ALPS_APP_ID"), remote: true},
	{rank: "PMI_ID", launch: pmiLaunch, localSizes: []string{"MPI_LOCALNRANKS"}, remote: true, daemons: hydraProxies},
	{rank: "PMIX_RANK", applies: isNoSingleton, launch: namedBy("PMIX_NAMESPACE"), remote: true},
}

func has(variable string) func(env Env) bool {
	return func(env Env) bool { return env[variable] != "" }
}

// Open MPI gives a PMIx rank to a program that calls MPI_Init without a launcher.
func isNoSingleton(env Env) bool {
	return env["OMPI_MCA_ess"] != "singleton" && !strings.HasPrefix(env["PMIX_NAMESPACE"], "singleton")
}

func (l *launcher) isAtWork(env Env) bool {
	return env[l.rank] != "" && (l.applies == nil || l.applies(env))
}

// current returns the launcher that started this process, or nil.
func (env Env) current() *launcher {
	at := slices.IndexFunc(launchers, func(l launcher) bool { return l.isAtWork(env) })
	if at < 0 {
		return nil
	}
	if launchers[at].hasRunSrun(env) {
		at = slices.IndexFunc(launchers, func(l launcher) bool { return l.rank == slurmRank })
	}
	return &launchers[at]
}

// isDaemon reports whether a program of that name is the parent of some launcher's ranks.
func isDaemon(name string) bool {
	return slices.ContainsFunc(launchers, func(l launcher) bool { return slices.Contains(l.daemons, name) })
}

// sizeVariable is the launcher's own, or else the one that a user sets in its place.
func (l *launcher) sizeVariable(env Env) string {
	if l.size == "" || env[l.size] == "" {
		return EnvSize
	}
	return l.size
}

// Spread reports whether the launcher's ranks may be on several hosts. Where the launcher that
// is believed does not say, the next may: Flux and srun also speak Hydra's protocol.
func (env Env) Spread() bool {
	number := func(variable string) int {
		n, _ := strconv.Atoi(env[variable]) // 0 stands for unknown
		return n
	}
	believed := env.current()
	if believed == nil {
		return false
	}
	if believed.rank == slurmRank {
		return number(believed.hosts) > 1
	}
	for _, l := range launchers {
		// Ranks that were given their places by hand go by whatever a launcher has left.
		if !l.isAtWork(env) && believed.rank != EnvRank {
			continue
		}
		if hosts := number(l.hosts); hosts > 0 {
			return hosts > 1
		}
		for _, variable := range l.localSizes {
			if here := number(variable); here > 0 {
				return here != number(believed.sizeVariable(env))
			}
		}
		if l.remote && l.isAtWork(env) {
			return true
		}
	}
	return false
}
