const css = String.raw;

/** Colors, type, cards and tables, for the pages and for a report's file. */
export const BASE_STYLE = css`
  :root {
    color-scheme: light dark;
    --page: light-dark(#f6f7f9, #0f1217);
    --card: light-dark(#fff, #171b22);
    --sunken: light-dark(#f1f3f6, #202631);
    --line: light-dark(#e0e4ea, #2a313d);
    --text: light-dark(#1a202b, #e4e8ef);
    --muted: light-dark(#5d6778, #97a1b2);
    --accent: light-dark(#1f5fd1, #7dabff);
    --good: light-dark(#15753c, #5ecb8b);
    --bad: light-dark(#bf2a2a, #ff8a85);
    --wary: light-dark(#8f5d00, #e8b64f);
    --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
  }
  * {
    box-sizing: border-box;
    margin: 0;
  }
  body {
    background: var(--page);
    color: var(--text);
    font: 14px/1.5 Inter, system-ui, sans-serif;
  }
  main {
    max-width: 1280px;
    margin: 0 auto;
    padding: 24px clamp(12px, 3vw, 32px) 48px;
  }
  h1 {
    font-size: 22px;
    font-weight: 650;
    line-height: 1.3;
    letter-spacing: -0.01em;
    overflow-wrap: anywhere;
  }
  h2 {
    font-size: 15px;
    font-weight: 600;
  }
  b {
    font-weight: 600;
  }
  a {
    color: var(--accent);
    text-decoration: none;
    &:hover {
      text-decoration: underline;
    }
  }
  code,
  pre {
    font: 12.5px/1.55 var(--mono);
  }
  pre {
    padding: 12px;
    border-radius: 6px;
    background: var(--sunken);
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
  :focus-visible {
    outline: 2px solid var(--accent);
    outline-offset: 1px;
  }
  button,
  .button,
  input,
  select {
    padding: 6px 12px;
    border: 1px solid var(--line);
    border-radius: 6px;
    background: var(--card);
    color: var(--text);
    font: inherit;
  }
  button,
  .button {
    font-weight: 500;
    white-space: nowrap;
    cursor: pointer;
    &:hover {
      background: var(--sunken);
      text-decoration: none;
    }
  }
  .muted {
    color: var(--muted);
  }
  .chip {
    padding: 1px 6px;
    border-radius: 4px;
    background: var(--sunken);
    font-size: 12px;
    overflow-wrap: anywhere;
  }
  .succeeded,
  .active {
    --tone: var(--good);
  }
  .failed,
  .broken,
  .error {
    --tone: var(--bad);
  }
  .running {
    --tone: var(--accent);
  }
  .pending,
  .blocked,
  .warning,
  .incomplete {
    --tone: var(--wary);
  }
  .badge {
    display: inline-block;
    padding: 1px 9px;
    border-radius: 12px;
    background: color-mix(in srgb, currentColor 11%, transparent);
    color: var(--tone, var(--muted));
    font-size: 12.5px;
    font-weight: 550;
    white-space: nowrap;
    &::before {
      content: "";
      display: inline-block;
      width: 6px;
      height: 6px;
      margin: 0 6px 1.5px 0;
      border-radius: 50%;
      background: currentColor;
    }
  }
  .head {
    display: flex;
    flex-wrap: wrap;
    align-items: end;
    gap: 8px 14px;
    margin-bottom: 14px;
    & > span {
      padding-bottom: 3px;
    }
  }
  .card {
    min-width: 0;
    margin-bottom: 16px;
    border: 1px solid var(--line);
    border-radius: 10px;
    background: var(--card);
    overflow: clip;
    & > header {
      display: flex;
      flex-wrap: wrap;
      align-items: center;
      justify-content: space-between;
      gap: 8px 16px;
      padding: 12px 16px;
    }
    &.padded {
      padding: 16px;
    }
  }
  .facts {
    display: flex;
    flex-wrap: wrap;
    gap: 12px 40px;
    overflow-wrap: anywhere;
    & dt {
      color: var(--muted);
      font-size: 12.5px;
    }
    &.large dd {
      font-size: 22px;
      font-weight: 600;
    }
  }
  .scrolls {
    min-width: 0;
    overflow-x: auto;
  }
  table {
    width: 100%;
    border-collapse: collapse;
  }
  th,
  td {
    padding: 9px 10px;
    text-align: left;
    vertical-align: baseline;
    white-space: nowrap;
    &:first-child {
      padding-left: 16px;
    }
    &:last-child {
      padding-right: 16px;
    }
  }
  th {
    color: var(--muted);
    font-size: 12.5px;
    font-weight: 500;
  }
  td {
    border-top: 1px solid var(--line);
  }
  .wide {
    width: 100%;
    min-width: 160px;
    white-space: normal;
    overflow-wrap: anywhere;
  }
  @media (width >= 940px) {
    .long {
      display: inline-block;
      width: max-content;
      max-width: min(14vw, 200px);
      white-space: normal;
      overflow-wrap: anywhere;
      vertical-align: top;
    }
    .name .long {
      max-width: min(28vw, 400px);
    }
  }
  .number {
    text-align: right;
    font-variant-numeric: tabular-nums;
  }
  /* Where columns would not fit, each row becomes a block, and each cell shows its title. */
  @media (width < 940px) {
    thead,
    td:empty {
      display: none;
    }
    table,
    tbody {
      display: block;
    }
    tr {
      display: flex;
      flex-wrap: wrap;
      align-items: baseline;
      gap: 4px 16px;
      padding: 10px 16px;
      border-top: 1px solid var(--line);
    }
    tr td:nth-child(n) {
      padding: 0;
      border: 0;
      text-align: left;
      white-space: normal;
      overflow-wrap: anywhere;
    }
    td:not(.name, .status, .wide)::before {
      content: attr(data-title) " ";
      color: var(--muted);
      font-size: 12.5px;
    }
    td.wide {
      order: 1;
    }
    td.name {
      flex-basis: 100%;
      order: -1;
    }
  }
  @media (width < 760px) {
    h1 {
      font-size: 18px;
    }
  }
`;
