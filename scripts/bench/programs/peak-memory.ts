// Preloaded into a program, to report the most memory that it held.
addEventListener("unload", () => {
  console.error(Deno.readTextFileSync("/proc/self/status").match(/VmHWM.*/)![0]);
});
