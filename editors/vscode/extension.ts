import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const settings = () => workspace.getConfiguration("kdev");
  client = new LanguageClient(
    "kdev",
    { command: settings().get("path", "kdev"), args: ["lsp"] },
    {
      // A kernel may include a file of any name, and kdev says nothing of the others.
      documentSelector: [{ scheme: "file" }],
      middleware: {
        provideInlayHints: (document, range, token, next) => (settings().get("inlayHints") ? next(document, range, token) : []),
      },
    },
  );
  for (const [own, servers] of Object.entries({ "kdev.openWhy": "kdev.why", "kdev.openDiff": "kdev.diff" })) {
    const run = () => commands.executeCommand(servers, { uri: window.activeTextEditor?.document.uri.toString() });
    context.subscriptions.push(commands.registerCommand(own, run));
  }
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
