local e = dofile(vim.env.TESTDATA .. '/editor/editor.lua')

-- The program has the saved code, until an edit.
local program = vim.system({ 'kdev', 'run', '--capture', '--', 'python3', 'tools/run_wave.py', '3000' })
local ok, failure = pcall(function()
  e.open('opencl/wave.cl')
  e.expect(e.lenses, 'process \\d+ runs this')
  e.edit('= sin(', '= cos(')
  e.save()
  e.expect(e.lenses, 'changed since the build before.*process \\d+ runs old code')
end)
program:kill('sigterm')
program:wait()
assert(ok, failure)

-- A replay's time shows for as long as the function has that code.
e.run('kdev', 'time')
e.expect(e.lenses, '[0-9.]+ → [0-9.]+ µs since the capture \\(\\w+, outputs different\\)$')
e.edit('= cos(', '= sin(')
e.save()
e.expect(e.lenses, '· [0-9.]+ µs$')
e.quit()
