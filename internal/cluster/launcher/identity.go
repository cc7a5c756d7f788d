package launcher

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/sheaf/sheaf/internal/cluster/process"
)

// The functions in this file name a launch. A name is the same for all of its ranks, on
// every host, and differs from that of any launch that runs at the same time.

// Launch returns the name of this process's launch, or "" if it has none.
func (env Env) Launch() string {
	if l := env.current(); env[EnvJob] == "" && l != nil && l.launch != nil {
		return l.launch(env)
	}
	return env[EnvJob]
}

// Open MPI's namespace is a hash of 16 bits. The key for its transports is random.
func openMPILaunch(env Env) string {
	if env["JSM_NAMESPACE_RANK"] != "" { // jsrun sets Open MPI's variables too
		return jsrunLaunch(env)
	}
	return joined(env, "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports")
}

var (
	// jsrun's namespace is the number of a step within LSF's job.
	jsrunLaunch = namedBy("LSB_JOBID", "LSB_JOBINDEX", "PMIX_NAMESPACE")
	// A Flux job's ID is unique only within its instance. Newer releases give the IDs of the
	// enclosing instances too.
	fluxLaunch = namedBy("FLUX_JOB_ID", "FLUX_JOB_ID_PATH")
	// A job that is requeued keeps its number, and so may a job of another cluster.
	slurmLaunch = namedBy("SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID")
	palsLaunch  = namedBy("PALS_APID")
)

func namedBy(variables ...string) func(Env) string {
	return func(env Env) string { return joined(env, variables...) }
}

// torchrun's run ID is the user's, or "none", but no two launches have one port of a host at
// once. The count of restarts is left out, since each host keeps its own.
func torchLaunch(env Env) string {
	launch := joined(env, "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT")
	if launch != "" && env["LOCAL_WORLD_SIZE"] == env["WORLD_SIZE"] {
		host, _ := os.Hostname() // the address is then often just "localhost"
		launch += "." + host
	}
	return launch
}

// pmiLaunch is for Hydra, and for others that speak its protocol, as srun, Flux and PALS can.
func pmiLaunch(env Env) string {
	if launch := env["I_MPI_HYDRA_UUID"]; launch != "" {
		return launch
	}
	if launch := hydraLaunch(); launch != "" {
		return launch
	}
	if env["MPI_LOCALNRANKS"] != "" {
		// It is a Hydra whose proxy is out of sight. Its hosts need not share a Slurm step.
		return env["SLURM_JOB_ID"]
	}
	return slurmLaunch(env) + fluxLaunch(env) + palsLaunch(env)
}

// hydraLaunch reads the command line of the proxy that started this rank, since MPICH's
// Hydra puts no name in the environment. Every proxy of a launch is told the same address
// of mpiexec. The answer is kept, because a wrapper between the two may exit.
var hydraLaunch = sync.OnceValue(func() string {
	proxy, found := process.Ancestor(hydraProxies...)
	if !found {
		return ""
	}
	args := proxy.Args()
	var parts []string
	for _, flag := range []string{"--control-port", "--pgid"} {
		at := slices.Index(args, flag)
		if at < 0 || at+1 == len(args) {
			return ""
		}
		parts = append(parts, args[at+1])
	}
	return strings.Join(parts, ".")
})

var hydraProxies = []string{"hydra_pmi_proxy", "pmi_proxy"}

// joined returns the values of those variables that are set.
func joined(env Env, variables ...string) string {
	var values []string
	for _, variable := range variables {
		if value := env[variable]; value != "" {
			values = append(values, value)
		}
	}
	return strings.Join(values, ".")
}

// IsAnonymous reports whether a job's name fails to tell its launch from others. That of
// a job with only some of a launch's ranks begins with "part of".
func IsAnonymous(job string) bool { return strings.TrimPrefix(job, "part of ") == "" }
