// All that the comparison hides. Offline, it hides nothing.

/** What the cluster or a submit makes up anew each time. */
const MADE_UP: [name: string, pattern: RegExp][] = [
  ["uid", /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g],
  ["id", /(?<=-)\d{14}-[a-z2-7]{5}\b/g],
  // The letters after the hash in the ID of a keyed run, a deployed job's version or a server.
  ["random", /(?<=-[a-z2-7]{12}-(?:\d+-)?|-connect-[a-z2-7]{8}-)(?!files)[a-z2-7]{5}\b/g],
  // Kubernetes ends the name of a Job's pod, and of a token's volume, with such letters.
  ["suffix", /(?<=(?:>|kube-api-access)-)[b-df-hj-np-tv-xz24-9]{5}\b/g],
];
const TIME = /\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g;
const SECONDS = /(?<="(?:age|duration)_seconds":)[\d.]+/g;
const AGE = /(?<="age_seconds":)[\d.]+/g;

/**
 * For the results of two different runs. IDs are numbered in the order in which they appear, so
 * a document that names the wrong run still differs.
 */
export function maskRun<Value>(value: Value): Value {
  let text = JSON.stringify(value).replace(TIME, "<time>").replace(SECONDS, '"<seconds>"');
  for (const [name, pattern] of MADE_UP) {
    const found = [...new Set(text.match(pattern))];
    text = text.replace(pattern, (match) => `<${name} ${found.indexOf(match) + 1}>`);
  }
  return JSON.parse(text);
}

/** For two readings of the same runs, which are a moment apart. */
export function maskClock<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value).replace(AGE, '"<seconds>"'));
}
