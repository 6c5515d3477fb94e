"""The register machine on which every algorithm's programs run.

`operators` lists what the machine can compute, and `instructions` lays out its code. `program` adds
the text that people read, and `evaluator` runs the code on many points at once. The other modules
turn arithmetic that is written in Python into the processor's vector instructions.
"""
