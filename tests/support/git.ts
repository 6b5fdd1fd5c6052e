import assert from "node:assert/strict";

export function git(cwd: string, ...args: string[]) {
  const settings = ["user.name=test", "user.email=test@example.com", "protocol.file.allow=always"];
  const { success, stdout, stderr } = new Deno.Command("git", {
    args: [...settings.flatMap((it) => ["-c", it]), ...args],
    cwd,
    env: { GIT_CONFIG_GLOBAL: "/dev/null" },
  }).outputSync();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout).trim();
}

export function commit(cwd: string) {
  git(cwd, "add", "--all");
  git(cwd, "commit", "--message", "Change");
}

/** Makes a folder a repository, with its files committed on main. */
export function initRepository(cwd: string) {
  git(cwd, "init", "--initial-branch", "main");
  commit(cwd);
}
