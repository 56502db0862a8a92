// MCP Apps in the harness's page: a View in the row of each call that has one,
// and the session's Active App in its header.

import { createElement as h, useEffect, useLayoutEffect, useRef, useState, useSyncExternalStore } from 'react'
import { type AppEntry, AppSocketRequestSchema, AppSocketSchema } from '../gen/toolkeeper/v1/plugin_apps_pb.ts'
import { callBinary } from './binary.ts'
import type { Context, Dispose } from './harness.ts'
import { Stage } from './stage.ts'
import { type Block, callOf, projectOf } from './stored.ts'
import { Link } from './views/link.ts'
import { addStyle } from './views/style.ts'
import type { View } from './views/view.ts'

declare module './harness.ts' {
  interface Services {
    sessions: {
      binding(id: string):
        | {
            session: {
              prompt(content: unknown[], mode: 'queue'): Promise<{ ok: true } | { ok: false; error: { message: string } }>
            }
          }
        | undefined
    }
  }
}

interface SessionProps {
  sessionId: string
  useSession<Part>(select: (session: { pending: readonly unknown[] }) => Part): Part
}

export function applyApps(ctx: Context): void {
  ctx.effect(() => {
    const stop = new AbortController()
    const link = new Link()
    const stage = new Stage()
    const disposers = [
      addStyle(),
      ctx.slots.inject('tool.call.toolview', () => fillRows(ctx, link, stage)),
      ctx.slots.inject('conversation.session.header.actions', () =>
        ctx.slots.register({ name: 'conversation.session.header.actions', id: 'mcp-apps-active', order: 30 }, activeApp(stage)),
      ),
    ]
    const locate = async () => (await callBinary(ctx, AppSocketRequestSchema, { origin: location.origin }, AppSocketSchema)).url
    void link.run(locate, stop.signal)
    return () => {
      for (const dispose of disposers) dispose()
      stage.close()
      stop.abort()
    }
  })
}

/** Keeps a row registered for each tool that has had a View, so that none is lost while the binary starts again. */
function fillRows(ctx: Context, link: Link, stage: Stage): Dispose {
  const registered = new Map<string, Dispose>()
  function fill(): void {
    for (const entry of link.catalog.entries.filter(({ publicName }) => !registered.has(publicName))) {
      registered.set(
        entry.publicName,
        ctx.slots.register({ name: 'tool.call.toolview', key: entry.publicName }, row(ctx, link, stage, entry)),
      )
    }
  }
  fill()
  link.addEventListener('change', fill)
  return () => {
    link.removeEventListener('change', fill)
    for (const dispose of registered.values()) dispose()
  }
}

function row(ctx: Context, link: Link, stage: Stage, entry: AppEntry) {
  return function AppRow({ block, sessionId }: SessionProps & { block: Block }) {
    const seat = useRef<HTMLDivElement>(null)
    useLayoutEffect(() => {
      if (!seat.current) return
      async function send(text: string): Promise<void> {
        const sent = await ctx
          .get('sessions')
          ?.binding(sessionId)
          ?.session.prompt([{ type: 'text', text }], 'queue')
        if (!sent?.ok) throw new Error(sent?.error.message ?? 'The session is closed.')
      }
      const place = { link, entry, sessionId, instance: block.callId, send }
      return stage.take({ element: seat.current, place, call: callOf(block), time: block.time, project: projectOf(block) })
    }, [block, sessionId])
    return h('div', { ref: seat, className: 'tk-seat', 'data-title': entry.title })
  }
}

function activeApp(stage: Stage) {
  function subscribe(changed: () => void) {
    stage.addEventListener('change', changed)
    return () => stage.removeEventListener('change', changed)
  }
  return function ActiveApp({ sessionId, useSession }: SessionProps) {
    useSyncExternalStore(subscribe, () => stage.revision)
    const views = stage.viewsOf(sessionId)
    const newest = views.at(-1)
    const [choice, choose] = useState<{ view?: View; newest?: View }>({})
    // What the harness asks the user must not be hidden behind a View.
    const questions = useSession(({ pending }) => pending.length)
    useEffect(() => {
      if (questions > 0) for (const { panel } of stage.viewsOf(sessionId)) panel.dismiss()
    }, [questions, sessionId])

    const active = choice.view && choice.newest === newest && views.includes(choice.view) ? choice.view : newest
    if (!active) return null
    const { panel } = active
    async function enlarge(view: View): Promise<void> {
      await view.start()
      panel.setMode('fullscreen')
    }
    function locate(): void {
      panel.dismiss()
      panel.root.scrollIntoView({ block: 'center' })
      panel.root.animate({ boxShadow: ['0 0 0 3px Highlight', 'none'] }, 1200)
    }
    const onChange = (event: { target: HTMLSelectElement }) => choose({ view: views[event.target.selectedIndex], newest })
    return h(
      'div',
      { className: 'tk-active', role: 'group', 'aria-label': 'Active App' },
      h(
        'select',
        { 'aria-label': 'App', value: views.indexOf(active), onChange },
        views.map(({ place }, i) => h('option', { key: place.instance, value: i }, place.entry.title)),
      ),
      h('button', { type: 'button', onClick: () => void enlarge(active) }, 'Fullscreen'),
      h('button', { type: 'button', onClick: locate, disabled: !panel.root.closest('.tk-seat') }, 'Locate in Chat'),
    )
  }
}
