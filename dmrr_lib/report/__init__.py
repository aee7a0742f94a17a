"""From a data file to a report: everything behind `dmrr fit`.

`sheets` finds the table in a file, `values` reads its cells and `table` picks the data rows.
`analysis` fits them, `page` and `predictions` write the results, and `command` runs it all.
"""
