"""Run with VTK installed: writes the samples here, and VTK's figures for the public anatomy.

python make.py PATH/TO/data/anatomy
"""

import json
import sys
from pathlib import Path

from vtkmodules import vtkFiltersCore as core
from vtkmodules import vtkIOLegacy as legacy
from vtkmodules import vtkIOXML as xml
from vtkmodules.vtkCommonCore import vtkIdList, vtkStringArray
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter
from vtkmodules.vtkFiltersSources import vtkCubeSource

HERE = Path(__file__).parent


def run(algorithm, data=None):
    if data is not None:
        algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutputDataObject(0)


def is_face(grid, cell):
    corners, others = vtkIdList(), vtkIdList()
    grid.GetCellPoints(cell, corners)
    grid.GetCellNeighbors(cell, corners, others)
    around = (others.GetId(index) for index in range(others.GetNumberOfIds()))
    return grid.GetCell(cell).GetCellDimension() < 3 and any(
        grid.GetCell(other).GetCellDimension() == 3 for other in around
    )


def figures(path):
    reader = (
        legacy.vtkDataSetReader if path.suffix == ".vtk" else xml.vtkXMLGenericDataObjectReader
    )()
    reader.SetFileName(str(path))
    data = run(reader)
    if data.IsA("vtkUnstructuredGrid"):
        # Triangles that repeat the faces of solid cells would be counted twice, or though buried.
        kept = core.vtkExtractCells()
        for cell in range(data.GetNumberOfCells()):
            if not is_face(data, cell):
                kept.AddCellRange(cell, cell)
        data = run(vtkDataSetSurfaceFilter(), run(kept, data))
        data = run(core.vtkRemoveDuplicatePolys(), data)
    cut = core.vtkTriangleFilter()
    cut.PassLinesOff()
    cut.PassVertsOff()
    surface, mass = run(cut, data), core.vtkMassProperties()
    mass.SetInputData(surface)
    bounds = [0.0] * 6
    surface.GetCellsBounds(bounds)
    return {"area": mass.GetSurfaceArea(), "bounds": bounds}


def write_boxes():
    """A box of 1 x 2 x 3 about (10, 20, 30), marked LPS, in each way that XML can hold it."""
    cube = vtkCubeSource(x_length=1, y_length=2, z_length=3, center=(10, 20, 30))
    box, mark = run(cube), vtkStringArray(name="SPACE")
    mark.InsertNextValue("LPS")
    strips = run(core.vtkStripper(), run(core.vtkTriangleFilter(), box))
    ways = {
        "text": ["SetDataModeToAscii"],
        "inline": ["SetDataModeToBinary", "SetCompressorTypeToNone"],
        "inline_zlib": ["SetDataModeToBinary", "SetHeaderTypeToUInt64"],
        "base64": ["SetCompressorTypeToNone", "SetByteOrderToBigEndian"],
        "base64_lzma": ["SetCompressorTypeToLZMA"],
        "raw_lz4": ["EncodeAppendedDataOff", "SetCompressorTypeToLZ4"],
    }
    for index, (name, calls) in enumerate(ways.items()):
        data, writer = (box, strips)[index % 2], xml.vtkXMLPolyDataWriter()
        data.GetPointData().Initialize()
        data.GetFieldData().AddArray(mark)
        writer.SetInputData(data)
        writer.SetFileName(str(HERE / f"{name}.vtp"))
        writer.SetBlockSize(128)
        for call in calls:
            getattr(writer, call)()
        writer.Write()


if __name__ == "__main__":
    write_boxes()
    root = Path(sys.argv[1])
    found = {str(p.relative_to(root)): figures(p) for p in sorted(root.rglob("*.vt[kpu]"))}
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in found.items())
    (HERE / "anatomy.json").write_text(f"{{\n{rows}\n}}\n")
