"""What algorithms share. Start with `base` and `job`.

Declaring: `parameters`, `settings_table`, `thresholds`.
Reading: `points`, `record_layer`, `rasters`, `masks`.
Writing: `outputs`, which uses `sinks`, `locations`, `vector_files` and `loading`; and `bulk`.
For families of algorithms: `modelling`, `garp`, `maxent`, `learners`, `simulation`.
"""
