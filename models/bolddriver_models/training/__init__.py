"""From prepared rows to fitted networks, in moments short enough to report, checkpoint or stop between.

A worker drives a `Trainer`: it calls `advance` until `finished`, and takes a `checkpoint` when it likes.
`JobTrainer` trains one job: a `PlanTrainer` carries out its plan, and a second one refits. A plan strings
runs of the engine together as stages: most jobs have one, the evidence has twenty, and a cascade has two for
each unit. `GroupTrainer` trains a sweep's trials, as networks of one run where it can.
"""
