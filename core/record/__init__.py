"""A record is the one SQLite file that holds an experiment. docs/records.md describes its format.

| Module | Job |
|---|---|
| `format` | The tables, and how values are encoded in them |
| `connection` | Opening a file, and refusing one that is no record |
| `writer`, `reader` | `Writer` and `Record`, through which all other code writes and reads |
| `arm_tables` | The queries behind what `Record` tells of an arm |
| `stored_arrays`, `stored_problems` | Arrays and problems, on their way in and out |
| `checkpoint` | The searches' working memory, from which an experiment resumes |
| `unfinished_study`, `views` | A part of a record, or several records, read as one |
| `migration`, `old_formulas`, `format1_formulas` | What earlier releases wrote |
"""
