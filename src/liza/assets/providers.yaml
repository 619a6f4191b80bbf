# CLIs that need no adapter of their own. ~/.liza/providers.yaml has the same form, and its entries replace these.
devin:
  title: Devin
  command: [devin, --permission-mode, dangerous, --respect-workspace-trust, "false", --print, --prompt-file, "{prompt_file}"]
  interactive: [devin, --prompt-file, "{prompt_file}"]
  state: [~/.local/share/devin, ~/.config/devin]
  install: curl -fsSL https://cli.devin.ai/install.sh | bash
  login: devin auth login
