local e = dofile(vim.env.TESTDATA .. '/editor/editor.lua')

-- kdev starts a server, and dims what neither kernel compiles.
e.open('my scale.cu')
e.expect(e.lenses, '^4: \\d+ registers · no spills · \\d+\\% occupancy; 10: .*registers[^;]*; 11: .*registers[^;]*$')
e.expect(e.hints, '^4,40: \\d+ registers')
e.expect(e.diagnostics, '^my scale.cu:7-7 DIM \\[x\\[0\\] \\= 0;\\] no kernel compiles this: .*DEBUG[^;]*$')
e.expect(e.hover(5), 'instructions in my scale.cu scale\\(float\\\\\\*, int\\) sm\\\\_80 ```asm .*FMUL')
e.expect(e.hover(7), 'no instructions: .*DEBUG')
e.expect(e.hover(3), 'unused')

-- The commands open pages that exist.
for title, address in pairs({ ['last edit'] = '/why.file.my\\+scale.cu\\&', ['this line'] = 'scale.cu\\%3A5', diff = '/kernel.kernel.my' }) do
  local opened = e.act(5, title)
  e.expect(function() return opened end, address)
  assert(e.run('curl', '-sSf', opened):find('my scale.cu', 1, true))
end

-- Unsaved lines move what is below them, and have nothing of their own.
e.edit('#include', '// one\n// two\n#include')
e.expect(e.diagnostics, '^my scale.cu:9-9 DIM')
e.expect(e.hints, '^6,40: ')
e.expect(e.hover(7), 'FMUL')
e.expect(e.hover(1), '^no hover$')
e.edit('x[0] = 0', 'x[1] = 0')
e.expect(e.diagnostics, '^$')
vim.cmd('silent edit!')

-- An edit with an effect shows against the build before, and then against a mark.
e.open('my scale.cu')
e.edit('* TILE;', '* TILE + sinf(x[n]);')
e.save()
e.expect(e.lenses, '^4: \\d+ → \\d+ registers[^;]*changed since the build before; 10: [^;]*same code as the build before')
e.run('kdev', 'mark', 'fast')
e.expect(e.lenses, '^4: \\d+ registers[^;]*same code as mark fast')
e.run('curl', '-sSf', '-H', 'Authorization: Bearer ' .. e.server().token, '-d', 'kernel=my scale.cu&build=1', e.server().url .. '/api/baseline')
e.expect(e.lenses, '^4: \\d+ → \\d+ registers[^;]*changed since the baseline')

-- An error in a header is under the right word, after characters of two and four bytes.
e.open('inc/tile é.cuh')
e.expect(e.diagnostics, '^inc/tile é.cuh:2-2 DIM [^;]*; my scale')
e.edit('return 1;', 'return sizeof("é😀") /* é */ + oops;')
e.save()
e.expect(e.diagnostics, 'inc/tile é.cuh:7-7 ERROR \\[oops\\] identifier "oops" is undefined / \\(in [^;]*; my scale')
vim.cmd('bwipeout')
e.expect(e.diagnostics, '^inc/tile é.cuh:7-7 ERROR')
e.open('inc/tile é.cuh')
e.edit('oops', '1')
e.save()
e.expect(e.diagnostics, '^(.*ERROR)@!.*:2-2 DIM')

-- An edit that had no effect says why. The one before it must be built, or the two would be judged as one.
e.run('kdev', 'wait')
e.edit('TILE 8', 'TILE 32')
e.save()
e.expect(e.diagnostics, 'inc/tile é.cuh:2-2 HINT \\[#define TILE 32\\] no effect: .*loses to -DTILE\\=16')

local pid = e.server().pid
e.quit()
e.expect(function() return vim.uv.kill(pid, 0) and 'running' or 'ended' end, 'ended')
