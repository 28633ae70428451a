-- Set-up for Neovim 0.11 or later. Copy it to ~/.config/nvim/plugin/kdev.lua.
vim.filetype.add({ extension = { hip = 'cuda', cl = 'c', metal = 'cpp' } })
vim.lsp.config('kdev', {
  cmd = { 'kdev', 'lsp' },
  filetypes = { 'cuda', 'c', 'cpp', 'glsl', 'hlsl', 'python' },
  root_markers = { 'kdev.toml', '.git' },
  on_attach = function(_, buffer)
    if vim.lsp.codelens.enable then -- Neovim 0.12
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    else
      vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    end
  end,
  handlers = {
    -- Neovim 0.12 ignores this request once a buffer was edited, and would go on showing old figures.
    ['workspace/codeLens/refresh'] = function(_, _, context)
      for buffer in pairs(vim.lsp.get_client_by_id(context.client_id).attached_buffers) do
        if vim.lsp.codelens.enable and vim.lsp.codelens.is_enabled({ bufnr = buffer }) then
          vim.lsp.codelens.enable(false, { bufnr = buffer })
          vim.lsp.codelens.enable(true, { bufnr = buffer })
        end
      end
      return vim.NIL
    end,
  },
})
vim.lsp.enable('kdev')
