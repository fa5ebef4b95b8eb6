"""Reproduce the table of Youness and Saporta: two k-means partitions of 1,000 individuals into four classes."""

import congruo as cg

table = cg.Contingency.from_counts(
    [[248, 0, 0, 2], [1, 198, 27, 9], [2, 6, 43, 202], [0, 58, 192, 12]],
    row_labels=[1, 2, 3, 4],
    col_labels=[1, 2, 3, 4],
)
matching = cg.match_classes(table)
moves = ", ".join(f"{old} -> {new}" for old, new in matching.mapping.items() if old != new)

print(table, end="\n\n")
print(f"kappa, classes as numbered  {cg.kappa(table):.6f}")
print(f"largest kappa               {matching.kappa:.6f}  (columns {moves})")
print(f"J of Janson and Vegelius    {cg.j_index(table):.6f}")
print(f"RV of Robert and Escoufier  {cg.rv(table):.6f}", end="\n\n")
print(matching.table, end="\n\n")
print(cg.compare(table))
