const css = String.raw;

export const REPORT_STYLE = css`
  .color-0,
  .used {
    --fill: light-dark(#3b78e0, #5b95f5);
  }
  .color-1 {
    --fill: light-dark(#c96a12, #eb9a4d);
  }
  .color-2 {
    --fill: light-dark(#12897d, #3fbfb0);
  }
  .color-3 {
    --fill: light-dark(#8659d6, #ab8bf0);
  }
  .color-4 {
    --fill: light-dark(#5f8a1d, #98c255);
  }
  .color-5 {
    --fill: light-dark(#c04d94, #e583bd);
  }
  .color-failed {
    --fill: var(--bad);
  }
  .held,
  .life {
    --fill: light-dark(#8794aa48, #8794aa40);
  }
  rect,
  path {
    fill: var(--fill);
  }
  .note {
    margin-bottom: 12px;
    padding: 10px 16px;
    border-radius: 10px;
    background: color-mix(in srgb, var(--wary) 12%, var(--card));
  }
  .split {
    display: block;
    margin: 14px 0 8px;
    border-radius: 5px;
  }
  .replay {
    margin-top: 6px;
    font-size: 12.5px;
  }
  .legend {
    display: flex;
    flex-wrap: wrap;
    gap: 2px 18px;
    padding: 0;
    color: var(--muted);
    font-size: 12.5px;
    list-style: none;
  }
  .legend li::before,
  .swatch::before {
    content: "";
    display: inline-block;
    width: 10px;
    height: 10px;
    margin-right: 6px;
    border-radius: 3px;
    background: var(--fill);
  }
  .chart {
    padding: 4px 28px 12px 72px;
    & > svg {
      display: block;
      overflow: visible;
    }
    & text {
      fill: var(--muted);
      font-size: 11.5px;
    }
    & .grid {
      stroke: var(--line);
    }
    & .bar {
      stroke: var(--card);
      fill-opacity: 0.92;
      &:hover {
        stroke: var(--text);
      }
    }
    & .on-bar {
      fill: var(--card);
      font-weight: 600;
      pointer-events: none;
    }
    & .loss {
      fill: var(--bad);
      font-weight: 700;
    }
  }
  .side-by-side {
    display: grid;
    grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr));
    column-gap: 16px;
  }
  .remedy {
    padding: 10px 16px;
    border-top: 1px solid var(--line);
    overflow-wrap: anywhere;
  }
  .advice {
    display: flex;
    flex-wrap: wrap;
    align-items: start;
    & .scrolls {
      flex: 999 1 640px;
    }
  }
  .snippet {
    position: relative;
    flex: 1 1 380px;
    min-width: 0;
    padding: 8px 16px 16px;
    & button {
      position: absolute;
      top: 16px;
      right: 24px;
      padding: 3px 10px;
    }
    & p {
      margin-top: 8px;
      font-size: 12.5px;
    }
  }
  @media (width < 760px) {
    .chart .on-bar {
      display: none;
    }
  }
`;
