// What the page shows of scopes.

import { createElement as h } from 'react'
import type { Context, Dispose } from './harness.ts'
import { Panel } from './wsl-panel.ts'
import { type Flow, Picker } from './wsl-picker.ts'
import { type InSession, Marker, Warning } from './wsl-session.ts'
import { Page, styles } from './wsl-ui.ts'

const id = 'toolkeeper-scope'
const retryMs = 5000

export function applyWsl(ctx: Context): void {
  const page = new Page(ctx)
  // Of the occupants of a slot that shows one, the lowest priority is shown.
  const fill = <Props>(name: string, component: (props: Props) => unknown, priority = 0) => {
    const entry = { name, id, priority }
    return ctx.slots.inject(name, () => ctx.slots.register(entry, component))
  }
  fill('sidebar.footer.action', ({ wide }: { wide: boolean }) => h(Panel, { page, wide }))
  fill('conversation.session.header.actions', (session: InSession) => h(Marker, { page, session }))
  fill('conversation.input.dock', (session: InSession) => h(Warning, { page, session }))

  let pickers: Dispose[] = []
  page.subscribe(() => {
    if (page.now?.picker === pickers.length > 0) return
    for (const remove of pickers) remove()
    pickers = (page.now?.picker ? ['conversation.hero.workspace', 'sidebar.workspaces'] : []).map((owner) =>
      fill(`${owner}.directoryFlow`, (flow: Flow) => flow.open && h(Picker, { page, flow }), -1),
    )
  })

  ctx.effect(() => {
    const sheet = Object.assign(document.createElement('style'), { textContent: styles })
    document.head.append(sheet)
    let retry: number | undefined
    const load = () => {
      window.clearTimeout(retry)
      page.reload().catch(() => {
        if (sheet.isConnected) retry = window.setTimeout(load, retryMs)
      })
    }
    const language = new MutationObserver(load)
    language.observe(document.documentElement, { attributeFilter: ['lang'] })
    load()
    return () => {
      window.clearTimeout(retry)
      language.disconnect()
      sheet.remove()
    }
  })
}
