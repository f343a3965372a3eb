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
	"/var/spool/slurm", "/var/lib/slurm", "/run/munge/", "/run/nscd/", "/var/run/", "/var/lib/sss/",
}

// launcherNames start the names of the folders and files that MPI libraries and their launchers make for themselves.
var launcherNames = []string{
	"/ompi.", "/openmpi-sessions-", "/open_mpi.", "/.openmpi/", "/.pmix/", "/prte.", "/prterun.", "/pmix.", "/pmix_dstor_", "/spmix_appdir_",
	"/vader_segment.", "/sm_segment.", "/sem.OMPIO_", "/mpich_shar_tmp", "/mpich_shm_", "/ucx_shm_posix_", "/psm2_shm.", "/Intel_MPI_",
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
// wrote or read much of it, and a name that was looked for in vain is if that was more than routine.
func (f *File) isStartUp(wall time.Duration) bool {
	const muchData, routineLookups = 16 << 20, 16
	if f.Calls == f.Errors && f.Calls <= routineLookups*int64(f.Tasks) && f.Time <= wall/100 {
		return true
	}
	name := string(f.Path)
	return IsLauncherPath(name) || IsStartUpPath(name) && f.BytesWritten < muchData && f.BytesRead/max(f.Opens, 1) < muchData
}
