"""export_gzip.py IN.bp OUT.h5: what a Python user writes to get compressed HDF5."""

import sys
import time

import adios2
import h5py

start = time.perf_counter()
with adios2.FileReader(sys.argv[1]) as source, h5py.File(sys.argv[2], "w") as target:
    for name, info in source.available_variables().items():
        for step in range(int(info["AvailableStepsCount"])):
            data = source.read(name, step_selection=[step, 1])
            target.create_dataset(
                f"Step{step}/{name}",
                data=data,
                chunks=(1, *data.shape[1:]),
                compression="gzip",
                compression_opts=4,
                shuffle=True,
            )
seconds = time.perf_counter() - start
with open("/proc/self/status") as status:
    kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(f"RESULT {seconds:.6f} {seconds:.6f} {kib / 1024:.1f}")
