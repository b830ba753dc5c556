"""The benchmark: each workload beside its fastest peer, in one run, with answers compared."""
