"""From a tracker's files to eye rays on the stage.

The *head* frame is the scene camera's: x right, y down, z forward. The *stage* frame has x right, y up
and z towards the observer, and becomes the study's world. Lengths are millimetres. Pixels count from the
centre of the top left one. Times are seconds from the recording's first valid time.
"""
