local e = dofile(vim.env.TESTDATA .. '/editor/editor.lua')

e.open('k.py')
e.expect(e.lenses, '^5: \\d+ registers')
e.expect(e.hover(7), 'instructions in k.py.*FMUL')

-- A comment needs no compile, and moves the lines away from their tables.
e.edit('import triton', '# a comment\nimport triton')
e.save()
e.expect(e.diagnostics, '^k.py:\\d+-\\d+ HINT.*comments')
e.expect(e.hover(7), 'k.py:7 is compiled.*earlier text')

e.edit('* 3', '* oops')
e.save()
e.expect(e.diagnostics, '^k.py:8-8 ERROR \\[oops\\]')
e.quit()
