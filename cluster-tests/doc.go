// Package clustertests has, in its folders, the tests that run Sheaf as real processes.
// Package rig is what they share. "make test" runs the tests of every other package.
//
// "make test-cluster" runs:
//
//	compat    the stock readers of ADIOS and HDF5 judge what Sheaf writes
//	cli       the sheaf command
//	export    exports to HDF5, netCDF and XDMF, and the command without cgo
//	copy      sheaf copy and sheaf diff
//	launch    launchers, and in slurm a real Slurm
//	faults    kills, pauses and partitions
//	storage   failed changes and losses of power, on a model of the disk
//	memory    the memory that a rank needs
//	scale     jobs of thousands of simulated ranks
//	layouts   audata, h5pack, H5AD and the matrix, beside their own tools
//	bindings  C, C++, Fortran and Python, and the tutorial
//	adios2    ADIOS2's programs with libsheaf-adios2.so; "make test-adios2" adds MPI and applications
//
// "make test-netfs", "make test-install" and "make bench" run:
//
//	netfs     NFS and GlusterFS with two clients, in QEMU
//	install   installing from a clone, a tarball and the module
//	peers     benchmarks beside ADIOS and parallel HDF5
package clustertests
