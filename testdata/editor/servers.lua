local e = dofile(vim.env.TESTDATA .. '/editor/editor.lua')
local function server_pid() return tostring((e.server() or {}).pid) end

-- A bad kdev.toml is reported, and kdev starts once it is mended.
vim.fn.writefile({ 'nonsense = 1' }, 'kdev.toml')
e.open('a.cl')
e.expect(function() return table.concat(e.messages) end, 'kdev.toml:1.*nonsense')
vim.fn.writefile({}, 'kdev.toml')
e.expect(e.diagnostics, '^a.cl:2-2 ERROR \\[oops\\]')

-- A second editor shares the server.
local first, pid, told = e.client(), server_pid(), nil
local config = vim.tbl_extend('force', first.config, { name = 'second', handlers = {
  ['textDocument/publishDiagnostics'] = function(_, params)
    told = ('%d diagnostics: %s'):format(#params.diagnostics, vim.tbl_get(params, 'diagnostics', 1, 'message'))
  end,
} })
local second = vim.lsp.get_client_by_id(vim.lsp.start(config))
e.expect(function() return told or '' end, '^1 ')
assert(server_pid() == pid)
second:stop()
e.expect(function() return second:is_stopped() and 'stopped' or '' end, 'stopped')

-- While the server is down nothing is shown. The user's own takes its place.
vim.uv.kill(tonumber(pid), 'sigkill')
e.expect(e.diagnostics, '^$')
local own = vim.system({ 'kdev', 'serve', '--addr', '127.0.0.1:0' })
e.expect(e.diagnostics, 'ERROR')
e.edit('oops', '1')
e.save()
e.expect(e.lenses, '^1: compiles')
e.expect(e.diagnostics, '^(.*ERROR)@!')

-- An editor that has no lenses and refreshes no hints, as Helix, gets the figures as diagnostics.
config = vim.tbl_extend('force', config, { name = 'third', before_init = function(params)
  params.capabilities.textDocument.codeLens, params.capabilities.workspace.inlayHint = nil, { refreshSupport = false }
end })
vim.lsp.start(config)
e.expect(function() return told end, '^1 diagnostics: compiles')

-- A cancelled request leaves the next one its answer.
local _, id = first:request('textDocument/hover', vim.lsp.util.make_position_params(0, 'utf-16'), function() end, 0)
first:cancel_request(id)
e.expect(e.hover(2), 'kdev.*(instruction|is active)')

-- When that ends too, the editor starts another.
pid = server_pid()
own:kill('sigterm')
own:wait()
if pid == tostring(own.pid) then
  e.expect(server_pid, '^(' .. pid .. '$)@!')
end
e.expect(e.hints, '^1,')
e.quit()
