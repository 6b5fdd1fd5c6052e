const css = String.raw;

export const PAGE_STYLE = css`
  .top {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0 20px;
    padding: 0 max(clamp(12px, 3vw, 32px), 50% - 608px);
    border-bottom: 1px solid var(--line);
    background: var(--card);
    & nav {
      display: flex;
      gap: 20px;
    }
  }
  .brand {
    display: flex;
    align-items: center;
    gap: 8px;
    padding: 12px 8px 12px 0;
    color: inherit;
    font-weight: 650;
    & img {
      width: 24px;
    }
  }
  .place {
    margin-left: auto;
    color: var(--muted);
    overflow-wrap: anywhere;
    & b {
      color: var(--text);
    }
  }
  .tab {
    padding: 13px 0 12px;
    border-bottom: 2px solid transparent;
    color: var(--muted);
    font-weight: 500;
    &:hover {
      color: var(--text);
      text-decoration: none;
    }
    &[aria-current="page"] {
      border-color: #d9560b;
      color: var(--text);
    }
  }
  .tabs {
    display: flex;
    align-items: center;
    gap: 20px;
    margin-bottom: 16px;
    border-bottom: 1px solid var(--line);
    & .tab {
      padding: 8px 0;
    }
    & .aside {
      margin-left: auto;
    }
  }
  main > h1 {
    margin-bottom: 14px;
  }

  #outage,
  .stopped {
    position: sticky;
    top: 0;
    z-index: 1;
  }
  .banner {
    padding: 10px 16px;
    background: light-dark(#b32424, #8c1f1f);
    color: #fff;
    text-align: center;
    overflow-wrap: anywhere;
    & small {
      display: block;
    }
  }
  body:not(.offline) .stopped,
  .offline :is(#outage, #pulse) {
    display: none;
  }
  body:is(.offline, :has(.lost, .late)) :is(#content, #state, #log) {
    filter: grayscale(1);
    opacity: 0.6;
  }
  #notice:not(:empty) {
    margin-bottom: 8px;
    padding: 10px 16px;
    border-radius: 10px;
    background: color-mix(in srgb, var(--accent) 12%, var(--card));
  }
  .state {
    padding: 48px 24px;
    text-align: center;
    overflow-wrap: anywhere;
    & p {
      margin-top: 4px;
      color: var(--muted);
      white-space: pre-line;
    }
    &.failure h2 {
      color: var(--bad);
    }
  }
  .loading::before {
    content: "";
    display: inline-block;
    width: 20px;
    height: 20px;
    border: 2px solid var(--line);
    border-top-color: var(--accent);
    border-radius: 50%;
    @media (prefers-reduced-motion: no-preference) {
      animation: spin 0.8s linear infinite;
    }
  }
  @keyframes spin {
    to {
      rotate: 1turn;
    }
  }

  .filters {
    display: flex;
    flex-wrap: wrap;
    gap: 12px;
    margin-bottom: 16px;
    & fieldset {
      display: flex;
      flex: 1 1 100%;
      flex-wrap: wrap;
      gap: 8px;
      padding: 0;
      border: 0;
    }
  }
  .field {
    display: grid;
    flex: 1 1 100px;
    gap: 2px;
    color: var(--muted);
    font-size: 12.5px;
    &.grows {
      flex: 3 1 300px;
    }
    & input {
      width: 100%;
      font-size: 14px;
    }
  }
  .toggle {
    padding: 3px 12px;
    border: 1px solid var(--line);
    border-radius: 16px;
    background: var(--card);
    cursor: pointer;
    user-select: none;
    & input {
      position: absolute;
      opacity: 0;
    }
    &:has(:checked) {
      border-color: var(--accent);
      background: color-mix(in srgb, var(--accent) 12%, var(--card));
      color: var(--accent);
    }
    &:has(:focus-visible) {
      outline: 2px solid var(--accent);
      outline-offset: 1px;
    }
  }
  .runs {
    & tbody tr:hover {
      background: color-mix(in srgb, var(--sunken) 50%, transparent);
    }
    & .status .muted {
      display: block;
      padding-left: 21px;
      font-size: 12px;
    }
    & .name a {
      color: var(--muted);
      & b {
        color: var(--accent);
      }
    }
  }
  .cause {
    color: var(--bad);
  }
  .notes {
    display: flex;
    flex-wrap: wrap;
    gap: 0 12px;
    color: var(--muted);
    font-size: 12.5px;
  }
  .pager {
    display: flex;
    align-items: center;
    gap: 8px;
    & span {
      margin-right: auto;
    }
  }
  .outcomes {
    display: inline-flex;
    gap: 3px;
    & a {
      width: 20px;
      border-radius: 4px;
      background: color-mix(in srgb, currentColor 16%, transparent);
      color: var(--tone, var(--muted));
      font-size: 12px;
      line-height: 20px;
      text-align: center;
    }
  }

  .actions {
    display: flex;
    gap: 8px;
    margin-left: auto;
  }
  .danger,
  .danger:hover {
    border-color: transparent;
    background: #bf2a2a;
    color: #fff;
    &:disabled {
      opacity: 0.5;
    }
  }
  dialog {
    width: min(460px, 92vw);
    margin: auto;
    padding: 20px;
    border: 1px solid var(--line);
    border-radius: 12px;
    background: var(--card);
    color: inherit;
    overflow-wrap: anywhere;
    &::backdrop {
      background: #0008;
    }
    & form {
      display: grid;
      gap: 8px;
    }
    & output {
      color: var(--bad);
    }
  }
  .finding {
    display: grid;
    gap: 4px;
    padding: 14px 16px;
    border-color: color-mix(in srgb, var(--tone) 40%, var(--card));
    background: color-mix(in srgb, var(--tone) 6%, var(--card));
    overflow-wrap: anywhere;
    & h2 {
      color: var(--tone);
    }
  }
  details {
    margin-top: 12px;
    & summary {
      width: fit-content;
      color: var(--muted);
      font-size: 12.5px;
      cursor: pointer;
    }
  }
  #executors .scrolls {
    max-height: 300px;
  }

  #log {
    & form {
      display: flex;
      flex: 0 1 480px;
      gap: 8px;
      min-width: 0;
    }
    & input {
      flex: 1;
      min-width: 0;
    }
    & .note {
      margin: 0;
      border-radius: 0;
    }
    & footer {
      position: relative;
      display: flex;
      flex-wrap: wrap;
      justify-content: space-between;
      gap: 4px 16px;
      padding: 8px 16px;
      color: var(--muted);
      font-size: 12.5px;
      overflow-wrap: anywhere;
    }
  }
  #resume {
    position: absolute;
    right: 24px;
    bottom: calc(100% + 12px);
    border-color: var(--accent);
    color: var(--accent);
  }
  #log:not(:has(.paused)) #resume {
    display: none;
  }
  #log-links {
    display: flex;
    gap: 16px;
  }
  #lines {
    max-height: 62vh;
    min-height: 96px;
    padding: 8px 0;
    border-block: 1px solid var(--line);
    background: var(--page);
    overflow: auto;
    font: 12px/1.6 var(--mono);
    outline-offset: -2px;
    & p {
      display: flex;
      min-height: 1lh;
      padding: 0 16px;
      color: var(--tone, inherit);
    }
    & span {
      min-width: 0;
      white-space: pre-wrap;
      overflow-wrap: anywhere;
      tab-size: 4;
    }
    & :is(a, i) {
      flex: none;
      min-width: 7ch;
      margin-right: 2ch;
      font-style: normal;
      text-align: right;
      user-select: none;
    }
    & i {
      color: var(--muted);
    }
    & mark,
    & .chosen {
      background: light-dark(#ffe58a, #665214);
      color: var(--text);
    }
  }

  @media (width < 760px) {
    .top nav {
      flex-basis: 100%;
      order: 1;
      & .tab {
        padding-top: 2px;
      }
    }
    .top {
      column-gap: 10px;
    }
    .place {
      flex: 1 1 0;
      text-align: right;
    }
  }
  @media (width < 940px) {
    .runs {
      &.card tr:first-child {
        border: 0;
      }
      & .status .muted {
        display: inline;
        padding: 0;
      }
      & td p.muted {
        display: inline-block;
        margin-left: 6px;
      }
    }
  }
  @media (width >= 940px) {
    .jobs {
      & .name .long {
        max-width: 16vw;
      }
      & .outcomes {
        flex-wrap: wrap;
        width: max-content;
        max-width: 12vw;
      }
      & .number {
        min-width: 120px;
        white-space: normal;
      }
    }
  }
`;
