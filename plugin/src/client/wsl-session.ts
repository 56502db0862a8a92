// Shows where a session runs: a marker in its header, and a warning above its input.

import { createElement as h, type ReactNode, useEffect, useState } from 'react'
import type { WorkspaceView } from '../gen/toolkeeper/v1/plugin_wsl_pb.ts'
import { button, type Page, useAction, usePage } from './wsl-ui.ts'

/** What the harness gives the occupant of a session's slot. */
export interface InSession {
  sessionId: string
  useSessions<Value>(select: (sessions: { byId: Record<string, { cwd?: string }> }) => Value): Value
}

function useWorkspace(page: Page, { sessionId, useSessions }: InSession): { folder: string; view?: WorkspaceView } {
  const folder = useSessions(({ byId }) => byId[sessionId]?.cwd) ?? ''
  const now = usePage(page)
  const [known, setKnown] = useState<{ folder: string; view: WorkspaceView }>()
  useEffect(() => {
    let wanted = true
    if (folder && now) {
      page.workspace(folder).then(
        (view) => wanted && setKnown({ folder, view }),
        () => {}, // the session's own calls say what is wrong
      )
    }
    return () => {
      wanted = false
    }
  }, [page, folder, now])
  return known?.folder === folder ? known : { folder }
}

export function Marker({ page, session }: { page: Page; session: InSession }): ReactNode {
  const { view } = useWorkspace(page, session)
  if (!view?.marker) return null
  return h(
    'span',
    { className: 'tk-line tk-header' },
    h('span', { className: view.warning ? 'tk-marker tk-warn' : 'tk-marker', title: view.warning }, view.marker),
    view.vscodeUrl && h('a', { className: 'tk-plain', href: view.vscodeUrl }, page.now?.labels.vscode),
  )
}

export function Warning({ page, session }: { page: Page; session: InSession }): ReactNode {
  const { folder, view } = useWorkspace(page, session)
  const { busy, failure, act } = useAction()
  if (!view?.warning) return null
  return h(
    'div',
    { className: 'tk-line tk-warning', role: 'note' },
    h('span', { className: 'tk-grow' }, view.warning),
    button(page.now?.labels.distro, () => act(() => page.choose(folder, 'distro')), { disabled: busy }),
    failure,
  )
}
