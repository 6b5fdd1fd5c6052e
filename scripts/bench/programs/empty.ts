// What Deno itself takes to start and stop.
