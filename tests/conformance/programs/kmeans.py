"""k-means with mpi4py: each rank holds some points, and every sweep sums the clusters."""

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
everything = np.random.default_rng(1).normal(size=(2000, 16))
points = everything[world.rank :: world.size].copy()
centres = everything[:32].copy()

for _ in range(2000):
    nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    members = np.eye(len(centres))[nearest]
    sums, counts = members.T @ points, members.sum(axis=0)
    world.Allreduce(MPI.IN_PLACE, sums)
    world.Allreduce(MPI.IN_PLACE, counts)
    centres = sums / counts[:, None]

spread = world.reduce(((points - centres[nearest]) ** 2).sum())
if world.rank == 0:
    print(f"answer {spread:.4f}")
