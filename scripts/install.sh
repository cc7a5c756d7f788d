#!/usr/bin/env bash
# Usage: scripts/install.sh GROUP...
#
# Installs what is missing of each group, and is silent if nothing is.
#
#   make       make itself, for a bare container
#   build      a C compiler, pkg-config and HDF5
#   readers    ADIOS 1, two builds of ADIOS2, h5py, h5dump, ncdump, xarray, anndata, soundfile, flac and zfp, which the tests compare with
#   viewers    VTK, for ParaView's readers, and a current xarray with dask and GDAL: 2.5 GB
#   languages  g++, gfortran, CMake, Open MPI, MPICH, mpi4py and Python's build tools, for the bindings' tests
#   peers      ADIOS 1, ADIOS2 and HDF5 with MPI, which the benchmarks compare with
#   adios2-apps
#              DOLFINx and openPMD-api, which libsheaf-adios2.so is tested with
#   slurm      Slurm and munge, whose packages may start their services
#   network    ip, ss and nft, with which root's tests make and cut networks
#   netfs      QEMU, a kernel, and the NFS and GlusterFS servers, unpacked and not installed: 600 MB
#   linters    golangci-lint, shellcheck, ruff and mypy
#   hdf5-1.14, hdf5-2, hdf5-parallel
#              other builds of HDF5 than Debian's serial one, to test the binding against
#
# Debian packages come by apt, as root or by sudo. The rest goes under
# ~/.cache/sheaf, which is safe to delete.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

# apt_install installs Debian packages, and fails if it cannot.
apt_install() {
	(($# > 0)) || return 0
	have apt-get || return 1
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
	if ((EUID != 0)); then
		# Ask for a password once, not for each package.
		[[ -z ${sudo_refused:-} ]] && have sudo || return 1
		if ! sudo -p "Password of %p, to install $*: " true; then
			sudo_refused=1
			return 1
		fi
		apt=(sudo "${apt[@]}")
	fi
	say "Installing with apt: $*"
	if [[ -z ${apt_updated:-} ]]; then
		# One unreachable source fails the update, but need not fail the install.
		"${apt[@]}" update || true
		apt_updated=1
	fi
	"${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null
}

# conda_install NAME SPEC... makes the environment $cache/NAME hold the packages,
# and fails if it cannot.
conda_install() {
	local prefix=$cache/$1 verb=create
	shift
	# Written last, so that an interrupted or outdated environment is redone.
	local stamp=$prefix/.sheaf-packages
	[[ ! -f $stamp || $(<"$stamp") != "$*" ]] || return 0
	have micromamba || return 1
	[[ ! -d $prefix/conda-meta ]] || verb=install
	say "Installing from conda-forge into $prefix: $*"
	micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" &&
		echo "$*" >"$stamp"
}

install_adios2() { conda_install adios2 python=3.12 'adios2=2.12.1=nompi*' h5py ruff mypy; }

# no_reader passes on advice. The tests skip a missing reader unless told not to.
no_reader() {
	[[ ${CI:-} != true && ${SHEAF_REQUIRE_READERS:-} != 1 ]] || die "$@"
	say "$@" "Going on: the tests that need this will be skipped."
}

install_build() {
	require_go
	local missing
	read -ra missing <<<"$(missing_for_build | xargs)"
	apt_install ${missing[@]+"${missing[@]}"} || true # the check below says what to do
	require_build_tools
}

install_readers() {
	local missing=()
	{ have bpls.openmpi && have bpdump.openmpi; } || missing+=(libadios-bin)
	/usr/bin/python3 -c 'import h5py' 2>/dev/null || missing+=(python3-h5py)
	have h5dump || missing+=(hdf5-tools)
	have ncdump || missing+=(netcdf-bin)
	/usr/bin/python3 -c 'import netCDF4' 2>/dev/null || missing+=(python3-netcdf4)
	/usr/bin/python3 -c 'import xarray' 2>/dev/null || missing+=(python3-xarray)
	/usr/bin/python3 -c 'import soundfile' 2>/dev/null || missing+=(python3-soundfile) # and so libsndfile
	have flac || missing+=(flac)
	[[ $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null) == *libzfp.so.1* ]] || missing+=(libzfp1)
	# One at a time, because not every release has ADIOS 1.
	local package
	for package in ${missing[@]+"${missing[@]}"}; do
		apt_install "$package" ||
			no_reader "A stock reader could not be installed. On Debian: sudo apt-get install $package"
	done

	[[ -n ${SHEAF_ADIOS2_PREFIX:-} ]] || install_adios2 ||
		no_reader "ADIOS2 could not be installed. Put micromamba on PATH, or set SHEAF_ADIOS2_PREFIX" \
			"to an environment with ADIOS2's bpls and Python package."
	# conda-forge's later builds lack Blosc.
	[[ -n ${SHEAF_ADIOS2_BLOSC_PREFIX:-} ]] || conda_install adios2-blosc 'adios2=2.10.2=nompi*' ||
		no_reader "ADIOS2 with Blosc could not be installed. Put micromamba on PATH, or set SHEAF_ADIOS2_BLOSC_PREFIX."
	# Apart from ADIOS2, whose HDF5 and Arrow cannot agree on their libraries.
	[[ -n ${SHEAF_ANNDATA_PYTHON:-} ]] || conda_install anndata python=3.12 'anndata=0.13.*' awkward pyarrow-core libparquet pytest ||
		no_reader "anndata could not be installed. Put micromamba on PATH, or set SHEAF_ANNDATA_PYTHON."
}

install_viewers() {
	[[ -n ${SHEAF_VTK_PYTHON:-} ]] || conda_install vtk python=3.12 'vtk-base=9.7.*' ||
		no_reader "VTK could not be installed. Put micromamba on PATH, or set SHEAF_VTK_PYTHON to ParaView's pvpython."
	[[ -n ${SHEAF_XARRAY_PYTHON:-} ]] || conda_install xarray python=3.12 xarray dask-core netcdf4 h5py pytest gdal libgdal-netcdf ||
		no_reader "A current xarray could not be installed. Put micromamba on PATH, or set SHEAF_XARRAY_PYTHON."
}

install_languages() {
	local missing=()
	have c++ || missing+=(g++)
	have gfortran || missing+=(gfortran)
	have cmake || missing+=(cmake)
	{ have mpirun.openmpi && [[ -n $(mpicc.openmpi --showme:incdirs 2>/dev/null) && -e $(mpicc.openmpi --showme:incdirs | cut -d' ' -f1)/mpi.h ]]; } ||
		missing+=(openmpi-bin libopenmpi-dev)
	have mpirun.mpich || missing+=(mpich libmpich-dev)
	/usr/bin/python3 -c 'import setuptools, wheel' 2>/dev/null || missing+=(python3-setuptools python3-wheel)
	/usr/bin/python3 -c 'import mpi4py' 2>/dev/null || missing+=(python3-mpi4py)
	/usr/bin/python3 -c 'import pytest' 2>/dev/null || missing+=(python3-pytest)
	apt_install ${missing[@]+"${missing[@]}"} || no_reader "These could not be installed: ${missing[*]}"
}

install_peers() {
	have dpkg-query || die "The peers' programs need Debian's build of ADIOS 1."
	local package missing=()
	for package in libadios-openmpi-dev openmpi-bin libopenmpi-dev libhdf5-openmpi-dev libnetcdf-dev \
		zlib1g-dev libbz2-dev liblz4-dev libblosc-dev libaec-dev python3 g++ gfortran; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	apt_install ${missing[@]+"${missing[@]}"} || die "These could not be installed: ${missing[*]}"
	conda_install peers python=3.12 'adios2=2.12.1=mpi_mpich*' mpi4py h5py pandas pysoundfile pyyaml pyarrow ||
		die "ADIOS2 with MPI could not be installed. It needs micromamba on PATH."
	# conda-forge's 2.12 lacks the headers that libsheaf-adios2.so needs.
	conda_install peers-2.10 'adios2=2.10.2=mpi_mpich*' || die "ADIOS2 2.10.2 with MPI could not be installed."
}

install_adios2_apps() {
	conda_install dolfinx 'adios2=2.10.2=mpi_mpich*' 'fenics-dolfinx=0.10' || die "DOLFINx could not be installed. It needs micromamba on PATH."
	conda_install openpmd 'adios2=2.10.2=nompi*' 'openpmd-api=0.16.1' || die "openPMD-api could not be installed."
}

install_slurm() {
	{ have slurmctld && have slurmd && have sbatch && have munged; } ||
		apt_install slurmctld slurmd slurm-client munge || no_reader "Slurm could not be installed."
}

install_network() {
	((EUID == 0)) && [[ $(uname) == Linux ]] || return 0
	local missing=()
	{ have ip && have ss; } || missing+=(iproute2)
	have nft || missing+=(nftables)
	apt_install ${missing[@]+"${missing[@]}"} || no_reader "These could not be installed: ${missing[*]}"
}

# The packages are only unpacked, so no service starts and no kernel is installed.
install_netfs() {
	[[ ! -d $cache/netfs ]] || return 0
	[[ $(dpkg --print-architecture 2>/dev/null) == amd64 ]] || die "The guest of the NFS tests is made of Debian's packages for amd64."
	((EUID != 0)) || apt-get -qq update || true # the download says what is missing
	say "Unpacking the guest of the NFS tests into $cache/netfs"
	local work=$cache/netfs.partial package
	rm -rf "$work"
	mkdir -p "$work/partial"
	local apt=(apt-get -qq -o Debug::NoLocking=1 -o Dir::Cache::archives="$work")
	"${apt[@]}" install --yes --download-only --reinstall --no-install-recommends \
		qemu-system-x86 qemu-system-common qemu-system-data seabios busybox-static e2fsprogs iproute2 netbase libtirpc-common \
		nfs-kernel-server nfs-common rpcbind glusterfs-server glusterfs-client glusterfs-common glusterfs-cli >/dev/null
	(cd "$work" && "${apt[@]}" download "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')")
	for package in "$work"/*.deb; do
		dpkg-deb --extract "$package" "$work/root"
	done
	mv "$work/root" "$cache/netfs"
	rm -rf "$work"
}

install_linters() {
	require_go
	have shellcheck || apt_install shellcheck ||
		die "shellcheck is missing. On Debian: sudo apt-get install shellcheck"
	install_adios2 || { have ruff && have mypy; } ||
		die "ruff or mypy is missing. Put them on PATH, or micromamba, which can install them."
	if ! find_golangci_lint >/dev/null && ! conda_install linter "golangci-lint=$golangci_version"; then
		say "Building golangci-lint $golangci_version into $cache/bin, which takes a few minutes"
		GOBIN=$cache/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
	fi
}

usage="usage: $0 make|build|readers|viewers|languages|peers|adios2-apps|slurm|network|netfs|linters|hdf5-1.14|hdf5-2|hdf5-parallel..."
(($# > 0)) || die "$usage"
for group; do
	case $group in
	make) have make || apt_install make || die "make is missing. On Debian: sudo apt-get install make" ;;
	build) install_build ;;
	readers) install_readers ;;
	viewers) install_viewers ;;
	languages) install_languages ;;
	peers) install_peers ;;
	adios2-apps) install_adios2_apps ;;
	slurm) install_slurm ;;
	network) install_network ;;
	netfs) install_netfs ;;
	linters) install_linters ;;
	hdf5-1.14 | hdf5-2) conda_install "$group" "hdf5=${group#hdf5-}.*=nompi*" || die "HDF5 ${group#hdf5-} could not be installed. It needs micromamba on PATH." ;;
	hdf5-parallel) pkg-config --exists hdf5-openmpi || apt_install libhdf5-openmpi-dev || die "On Debian: sudo apt-get install libhdf5-openmpi-dev" ;;
	*) die "$usage" ;;
	esac
done
