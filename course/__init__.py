"""Release and grade the assignments in notebooks/assignments. See docs/teaching.md.

`sources` turns a source into nbgrader notebooks, `seeds` records who got which data, and `release`
writes the students' copies. `submissions` reads what comes back, `autograde` runs it, `marks` keeps
the instructor's marks, `reports` writes the results and `grade` calls them in turn. The hidden
checks import `checks`.
"""
