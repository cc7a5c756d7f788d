"""Reads a VTKHDF file with VTK's own reader, and gives what it finds as NumPy arrays."""

from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkIdList, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOHDF import vtkHDFReader


def same(got: Any, want: Any) -> None:
    assert np.shape(got) == np.shape(want), (np.shape(got), np.shape(want))
    np.testing.assert_array_equal(got, want)


def close(got: Any, want: Any) -> None:
    assert np.shape(got) == np.shape(want), (np.shape(got), np.shape(want))
    np.testing.assert_allclose(got, want, rtol=1e-12, atol=1e-12)


def arrays(data: Any) -> dict[str, Any]:
    return {data.GetArrayName(i): vtk_to_numpy(data.GetArray(i)).copy() for i in range(data.GetNumberOfArrays())}


class Part:
    """One of VTK's datasets, as it is at one time."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.kind = dataset.GetClassName()
        self.points = np.array([dataset.GetPoint(i) for i in range(dataset.GetNumberOfPoints())]).reshape(-1, 3)
        self.on_points, self.on_cells = arrays(dataset.GetPointData()), arrays(dataset.GetCellData())

    def cells(self) -> list[tuple[int, list[int]]]:
        """Return each cell's type and points."""
        found, ids = [], vtkIdList()
        for i in range(self.dataset.GetNumberOfCells()):
            self.dataset.GetCellPoints(i, ids)
            found.append((self.dataset.GetCellType(i), [ids.GetId(k) for k in range(ids.GetNumberOfIds())]))
        return found

    def faces(self, cell: int) -> list[int]:
        ids = vtkIdList()
        self.dataset.GetFaceStream(cell, ids)
        return [ids.GetId(k) for k in range(ids.GetNumberOfIds())]

    def centres(self) -> Any:
        return np.array([self.points[ids].mean(axis=0) for _, ids in self.cells()]).reshape(-1, 3)

    def sizes(self, measure: str) -> Any:
        """Return each cell's Area or Volume."""
        sizes = vtkCellSizeFilter()
        sizes.SetInputData(self.dataset)
        sizes.Update()
        return arrays(sizes.GetOutput().GetCellData())[measure]


def parts_of(data: Any) -> list[Part]:
    if not data.IsA("vtkCompositeDataSet"):
        return [Part(data)]
    parts, iterator = [], data.NewIterator()
    iterator.InitTraversal()
    while not iterator.IsDoneWithTraversal():
        parts.append(Part(iterator.GetCurrentDataObject()))
        iterator.GoToNextItem()
    return parts


class Viewer:
    """One reader goes through all times, as in ParaView."""

    def __init__(self, path: str) -> None:
        self.complaints = vtkStringOutputWindow()
        vtkOutputWindow.SetInstance(self.complaints)
        self.reader = vtkHDFReader()
        self.reader.SetFileName(path)
        self.reader.UpdateInformation()
        self.times = list(self.reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) or [])
        self.random, self.fresh = np.random.default_rng(19), True

    def output(self, frame: int) -> Any:
        """Come to a frame by way of others, since the reader's cache makes the way matter."""
        way = self.random.permutation(len(self.times))
        for at in [frame, *way, frame] if self.fresh else [*way[:2], frame]:
            self.reader.UpdateTimeStep(self.times[at] if self.times else 0)
        self.fresh = False
        assert not self.complaints.GetOutput(), self.complaints.GetOutput()
        return self.reader.GetOutputDataObject(0)

    def parts(self, frame: int = 0) -> list[Part]:
        return parts_of(self.output(frame))

    def meshes(self, frame: int = 0) -> dict[str, list[Part]]:
        """Return the parts of each mesh of a file that has several."""
        blocks = self.output(frame)
        if blocks.IsA("vtkPartitionedDataSetCollection"):
            found = {
                i: parts_of(blocks.GetPartitionedDataSet(i)) for i in range(blocks.GetNumberOfPartitionedDataSets())
            }
            return {blocks.GetMetaData(i).Get(blocks.NAME()): parts for i, parts in found.items() if parts}
        names = [blocks.GetMetaData(i).Get(blocks.NAME()) for i in range(blocks.GetNumberOfBlocks())]
        return {name: parts_of(blocks.GetBlock(i)) for i, name in enumerate(names)}
