// The colours are the harness's where it has them, and the browser's elsewhere.

import { element } from './dom.ts'

const css = `
.tk-view, .tk-active {
  --tk-back: var(--dsw-alias-bg-base, Canvas);
  --tk-text: var(--dsw-alias-label-primary, CanvasText);
  --tk-faint: var(--dsw-alias-label-secondary, color-mix(in srgb, CanvasText 65%, Canvas));
  --tk-line: var(--dsw-alias-border-l2, #8884);
  font-size: 13px; line-height: 20px; color: var(--tk-text);
}
.tk-view { box-sizing: border-box; display: flex; flex-direction: column; overflow: hidden; margin: 4px 0; padding: 0;
  border: 1px solid var(--tk-line); border-radius: 12px; background: var(--tk-back) }
.tk-view[data-waiting] { min-height: 350px }
.tk-view[data-plain][data-mode=inline] { border-color: transparent; background: none }
.tk-view[data-mode=fullscreen] { inset: 0; width: auto; height: auto; margin: 0; border: 0; border-radius: 0; visibility: visible }
.tk-view[data-mode=pip] { inset: 80px 16px auto auto; width: 440px; height: 380px; max-width: 90vw; max-height: 80vh;
  box-shadow: 0 8px 32px #0005; visibility: visible }
.tk-view [hidden], .tk-active [hidden] { display: none }
.tk-view header { display: flex; align-items: center; gap: 4px; padding: 4px 6px 4px 12px; white-space: nowrap }
.tk-view header b, .tk-view header span { overflow: hidden; text-overflow: ellipsis; font-weight: 500 }
.tk-view header span { flex: 1; margin-left: 4px; font-weight: 400; color: var(--tk-faint) }
.tk-view iframe { display: block; flex: 1 1 auto; width: 100%; min-height: 0; border: 0; height: var(--tk-height, 320px) }
.tk-view button, .tk-active button { padding: 2px 8px; border: 0; border-radius: 6px; background: none; font: inherit;
  color: var(--tk-faint); cursor: pointer; white-space: nowrap }
.tk-view button:hover, .tk-active button:hover { background: #8882; color: var(--tk-text) }
.tk-view button:disabled { opacity: .5; cursor: default }
.tk-note { padding: 8px 12px; border-top: 1px solid var(--tk-line) }
.tk-note[role=alertdialog] { background: #8881; border-bottom: 1px solid var(--tk-line) }
.tk-note p { max-height: 200px; margin: 0; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere }
.tk-note pre { max-height: 200px; margin: 4px 0; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere;
  font: inherit; color: var(--tk-faint) }
.tk-note button { margin: 4px 8px 0 0; border: 1px solid var(--tk-line); color: var(--tk-text) }
.tk-active { display: inline-flex; align-items: center; padding: 0 2px 0 8px; border: 1px solid var(--tk-line); border-radius: 8px }
.tk-active select { max-width: 160px; border: 0; background: var(--tk-back); font: inherit; color: inherit; field-sizing: content }
.tk-seat[data-continued]::before { content: attr(data-title) ' · continued below'; font-size: 13px; color: var(--dsw-alias-label-tertiary) }
.tk-parked { position: fixed; top: 0; width: 720px; height: 0; overflow: hidden; visibility: hidden }
`

export function addStyle(): () => void {
  const style = element('style', {}, css)
  document.head.append(style)
  return () => style.remove()
}
