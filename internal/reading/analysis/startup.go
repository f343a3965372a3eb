package analysis

import (
	"path"
	"slices"
	"strings"
	"time"
)

// systemFolders hold what every program reads to start, and what the kernel and Slurm keep for it.
var systemFolders = []string{
	"/usr/", "/lib/", "/lib32/", "/lib64/", "/etc/", "/bin/", "/sbin/", "/proc/", "/sys/",
	"/var/spool/slurm", "/var/lib/slurm", "/run/munge/", "/run/nscd/", "/run/udev/", "/var/run/", "/var/lib/sss/",
}

// launcherNames start the names of the folders and files that MPI libraries and their launchers make for themselves,
// and of the shared memory through which the processes of PyTorch, Python, NCCL and OpenMP talk.
var launcherNames = []string{
	"/ompi.", "/openmpi-sessions-", "/open_mpi.", "/.openmpi/", "/.pmix/", "/prte.", "/prterun.", "/pmix.", "/pmix_dstor_", "/spmix_appdir_",
	"/vader_segment.", "/sm_segment.", "/shm/sem.", "/mpich_shar_tmp", "/mpich_shm_", "/ucx_shm_posix_", "/psm2_shm.", "/Intel_MPI_",
	"/shm/torch_", "/shm/psm_", "/shm/pym-", "/shm/nccl-", "/shm/__KMP_REGISTERED_LIB_",
}

var moduleFolders = []string{"/site-packages/", "/dist-packages/", "/lib/python", "/__pycache__/", "/glibc-hwcaps/"}

// IsStartUpPath reports whether a name is that of a library, a Python module, or a file of the system or the launcher.
func IsStartUpPath(name string) bool {
	return IsLibraryPath(name) || strings.HasSuffix(name, ".py") || strings.HasSuffix(name, ".pyc") ||
		isSystemPath(name) || containsAny(name+"/", moduleFolders) || IsLauncherPath(name)
}

func isSystemPath(name string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(name, folder) || name == folder[:len(folder)-1] })
}

// IsLibraryPath reports whether a name is that of a shared library.
func IsLibraryPath(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.Contains(path.Base(name), ".so.")
}

// IsLauncherPath reports whether a name is one that an MPI library or its launcher makes for itself.
func IsLauncherPath(name string) bool { return containsAny(name+"/", launcherNames) }

func containsAny(name string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
}

// isStartUp reports whether a file is no part of the job's data. A file in a system folder is data after all if the job
// wrote or read much of it.
func (f *fileBuilder) isStartUp() bool {
	const muchData = 16 << 20
	name := string(f.Path)
	return IsLauncherPath(name) || (f.isProgram || IsStartUpPath(name)) && f.BytesWritten < muchData && f.BytesRead/max(f.Opens, 1) < muchData
}

// markStartUp sets File.StartUp, and sums those files and the others. Names that were only looked up count too, if they are too few
// and too quick to be more than every program's search for its settings.
func (t *summarizer) markStartUp(s *Summary, files []*fileBuilder) {
	const routineNames, routineShare = 400, 20
	var lookedUp []*fileBuilder
	var lookupTime time.Duration
	for _, f := range files {
		if f.StartUp = f.isStartUp(); !f.StartUp && (f.Calls == f.Errors || f.Calls == f.Stats) {
			lookedUp, lookupTime = append(lookedUp, f), lookupTime+f.Time
		}
	}
	if len(lookedUp) <= routineNames && lookupTime <= s.Busy.Wall/routineShare {
		for _, f := range lookedUp {
			f.StartUp = true
		}
	}
	var startUp timer
	var data profiler
	onlyStartUp := !slices.ContainsFunc(files, func(f *fileBuilder) bool { return !f.StartUp })
	for _, f := range files {
		if f.StartUp {
			s.StartUp.Files++
			if s.StartUp.Merge(&f.Sums); f.profiler != nil {
				startUp.mergeAll(&f.profiler.timer)
			}
		}
		if !f.StartUp || onlyStartUp {
			s.DataFiles = append(s.DataFiles, &f.File)
			s.Data.Merge(&f.Sums)
			s.Data.ReadOpens += f.Opens * min(f.BytesRead, 1)
			s.Data.WriteOpens += f.Opens * min(f.BytesWritten, 1)
			data.merge(f.profiler)
		}
	}
	s.StartUp.Elapsed = startUp.elapsed(&s.StartUp.Sums, &t.clock)
	s.Data.Files, s.Data.Elapsed, s.Data.Profile = len(s.DataFiles), data.elapsed(&s.Data.Sums, &t.clock), data.profile(&s.Data.Sums, &t.clock)
	t.bursts.setRates(s.Data.Profile)
}
