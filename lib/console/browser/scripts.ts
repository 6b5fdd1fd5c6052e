// The functions of this folder are sent to the browser as their own source text, so that they need
// no build. Each may use only its arguments and the browser's globals.
import { handleCopying } from "./copy.ts";
import { handleForms } from "./forms.ts";
import { handleLines } from "./lines.ts";
import { morph } from "./morph.ts";
import { keepPlace } from "./place.ts";
import { keepLive } from "./sockets.ts";

export const REPORT_SCRIPT = `(${handleCopying})();`;

export const PAGE_SCRIPT = `${REPORT_SCRIPT}
(${handleForms})();
(${keepLive})(${morph}, (${handleLines})(), (${keepPlace})());
`;
