"""Poisson's equation on a square, solved again and again by PETSc's conjugate gradients."""

from petsc4py import PETSc

SIDE = 48
matrix = PETSc.Mat().createAIJ([SIDE * SIDE] * 2, nnz=(5, 2))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, SIDE)
    matrix[row, row] = 4
    for j, i in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
        if 0 <= i < SIDE and 0 <= j < SIDE:
            matrix[row, j * SIDE + i] = -1
matrix.assemble()

solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setType("cg")
solver.getPC().setType("jacobi")
solver.setTolerances(rtol=1e-10)
solution, load = matrix.createVecs()
for weight in range(1, 501):
    load.set(1 / weight)
    solver.solve(load, solution)
PETSc.Sys.Print(f"answer {solution.norm():.6f}")
