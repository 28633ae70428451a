-- What the stories of `kdev lsp` can do in a headless Neovim, which has the documented set-up.
local M = {}

vim.o.swapfile = false
vim.cmd('filetype on')
dofile(vim.env.TESTDATA .. '/../editors/neovim/kdev.lua')

M.messages, M.opened = {}, nil
vim.lsp.handlers['window/showMessage'] = function(_, params) table.insert(M.messages, params.message) end
vim.lsp.config('kdev', { on_exit = function(code)
  if code ~= 0 then
    io.stderr:write('kdev lsp failed:\n', assert(io.open(vim.lsp.log.get_filename())):read('*a'))
    os.exit(1)
  end
end })
vim.ui.open = function(address)
  M.opened = address
  return { wait = function() return { code = 0 } end }
end

-- Waits until what look returns matches a Vim pattern in very magic form, and fails with the last of it.
function M.expect(look, pattern)
  local seen, regex = nil, vim.regex('\\v\\C' .. pattern)
  local function matches()
    seen = look()
    return regex:match_str(seen) ~= nil
  end
  if not vim.wait(120000, matches, 50) then
    error(('wanted %s\nsaw %s\nmessages: %s'):format(pattern, seen, vim.inspect(M.messages)), 2)
  end
  print(seen .. '\n')
end

function M.client() return vim.lsp.get_clients({ bufnr = 0, name = 'kdev' })[1] end

function M.open(file)
  vim.cmd.edit(vim.fn.fnameescape(file))
  M.expect(function() return M.client() and 'attached' or '' end, 'attached')
end

-- Replaces some text in the buffer, and does not save. In the new text, \n is a line break.
function M.edit(old, new)
  for i, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local first, last = line:find(old, 1, true)
    if first then
      return vim.api.nvim_buf_set_lines(0, i - 1, i, true, vim.split(line:sub(1, first - 1) .. new .. line:sub(last + 1), '\n'))
    end
  end
  error('the buffer lacks ' .. old, 2)
end

function M.save() vim.cmd('silent write') end

function M.request(method, params)
  params.textDocument = vim.lsp.util.make_text_document_params()
  local response = assert(M.client():request_sync(method, params, 60000, 0))
  assert(not response.err, vim.inspect(response.err))
  return response.result
end

local function joined(items, word) return table.concat(vim.tbl_map(word, items), '; ') end

-- Gives "FILE:FIRST-LAST SEVERITY [TEXT UNDER IT] MESSAGE" for the diagnostics of all files, as Neovim placed them.
function M.diagnostics()
  local all = vim.tbl_map(function(d)
    local line = vim.api.nvim_buf_get_lines(d.bufnr, d.lnum, d.lnum + 1, false)[1] or ''
    return ('%s:%d-%d %s [%s] %s'):format(
      vim.fn.fnamemodify(vim.api.nvim_buf_get_name(d.bufnr), ':.'), d.lnum + 1, d.end_lnum + 1,
      d._tags and d._tags.unnecessary and 'DIM' or vim.diagnostic.severity[d.severity],
      line:sub(d.col + 1, d.end_lnum == d.lnum and d.end_col or -1), d.message:gsub('\n', ' / '))
  end, vim.diagnostic.get())
  table.sort(all)
  return table.concat(all, '; ')
end

-- Gives the lenses that Neovim holds, so it sees a change only if kdev had Neovim ask again.
function M.lenses()
  local all = vim.lsp.codelens.get({ bufnr = 0 })
  table.sort(all, function(a, b) return a.lens.range.start.line < b.lens.range.start.line end)
  return joined(all, function(l) return (l.lens.range.start.line + 1) .. ': ' .. l.lens.command.title end)
end

function M.hints()
  local whole = { start = { line = 0, character = 0 }, ['end'] = { line = vim.fn.line('$'), character = 0 } }
  return joined(M.request('textDocument/inlayHint', { range = whole }), function(h)
    return ('%d,%d: %s'):format(h.position.line + 1, h.position.character, h.label)
  end)
end

function M.hover(line)
  return function()
    local hover = M.request('textDocument/hover', { position = { line = line - 1, character = 0 } })
    return hover and (hover.contents.value:gsub('%s+', ' ')) or 'no hover'
  end
end

-- Runs a code action of a line, and returns the address that was opened.
function M.act(line, title)
  local at = { line = line - 1, character = 0 }
  for _, action in ipairs(M.request('textDocument/codeAction', { range = { start = at, ['end'] = at }, context = { diagnostics = {} } })) do
    if action.title:find(title, 1, true) then
      M.opened = nil
      M.request('workspace/executeCommand', { command = action.command, arguments = action.arguments })
      return M.opened
    end
  end
  error('no action has ' .. title, 2)
end

-- Returns what server.json says of the project's latest server.
function M.server()
  local file = vim.fs.find('server.json', { path = vim.env.KDEV_CACHE_DIR })[1]
  return file and vim.json.decode(table.concat(vim.fn.readfile(file)))
end

function M.run(...)
  local result = vim.system({ ... }):wait()
  assert(result.code == 0, result.stderr)
  return result.stdout
end

function M.quit()
  for _, client in ipairs(vim.lsp.get_clients()) do
    client:stop()
  end
  M.expect(function() return #vim.lsp.get_clients({ _uninitialized = true }) .. ' clients' end, '^0 clients')
end

return M
