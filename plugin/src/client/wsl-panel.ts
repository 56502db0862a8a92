// The doctor's panel, which opens from the foot of the sidebar.

import { Fragment, createElement as h, type ReactNode, useEffect, useState } from 'react'
import type { DoctorCheck } from '../gen/toolkeeper/v1/doctor_pb.ts'
import {
  type DoctorPanel,
  DoctorPanelRequestSchema,
  DoctorPanelSchema,
  type DoctorRow,
} from '../gen/toolkeeper/v1/plugin_doctor_pb.ts'
import { callBinary } from './binary.ts'
import { button, Dialog, locale, type Page, useAction, usePage } from './wsl-ui.ts'

type Labels = Record<string, string | undefined>
type Ask = (action: string, scope?: string) => Promise<void>

export function Panel({ page, wide }: { page: Page; wide: boolean }): ReactNode {
  const now = usePage(page)
  const [open, setOpen] = useState(false)
  const [panel, setPanel] = useState<DoctorPanel>()
  const { busy, failure, act } = useAction()
  const ask: Ask = async (action, scope) =>
    setPanel(await callBinary(page.ctx, DoctorPanelRequestSchema, { action, scope, locale: locale() }, DoctorPanelSchema))

  // Running distros are checked as the page loads. Without WSL, nothing runs until the panel is opened.
  const wanted = Boolean(now?.panel && (now.wsl || open))
  useEffect(() => {
    if (wanted) act(() => ask('list').then(() => ask('refresh')))
  }, [wanted])
  if (!now?.panel) return null

  const labels: Labels = { ...panel?.labels, ...now.labels }
  const title = now.wsl ? labels.wslPanel : labels.scopePanel
  const verdicts = panel?.rows.map(({ record }) => record?.report?.verdict)
  const verdict = ['blocked', 'ready'].find((worst) => verdicts?.includes(worst)) ?? 'unknown'
  function show(): void {
    setOpen(true)
    act(() => Promise.all([page.reload(), wanted && ask('list')]))
  }
  const hostFolder = (folder: string) =>
    h(
      'div',
      { key: folder, className: 'tk-line' },
      h('span', { className: 'tk-grow' }, folder),
      button(labels.distro, () => act(() => page.choose(folder, 'distro'))),
    )
  return h(
    Fragment,
    null,
    h(
      'button',
      { type: 'button', className: 'tk-plain tk-wide tk-opener', 'aria-label': title, title, onClick: show },
      h('span', { className: `tk-${verdict}` }, '●'),
      wide && title,
    ),
    open &&
      h(
        Dialog,
        { title, onClose: () => setOpen(false) },
        now.update && h('p', { className: 'tk-warn' }, now.update),
        panel?.problem && h('p', { className: 'tk-fail' }, panel.problem),
        h(
          'div',
          { className: 'tk-scroll' },
          panel?.rows.map((row) => h(Row, { key: row.scope, row, labels, ask })),
          now.hostFolders.length > 0 &&
            h('section', { className: 'tk-card' }, h('h3', null, labels.hostFolders), now.hostFolders.map(hostFolder)),
        ),
        failure,
        h(
          'div',
          { className: 'tk-line' },
          h('span', { className: 'tk-grow tk-note', role: 'status' }, busy && labels.working),
          panel && button(labels.refresh, () => act(() => ask('refresh')), { disabled: busy }),
          button(labels.close, () => setOpen(false)),
        ),
      ),
  )
}

function Row({ row, labels, ask }: { row: DoctorRow; labels: Labels; ask: Ask }): ReactNode {
  const { busy, failure, act } = useAction()
  const report = row.record?.report
  const action = (name: string) => button(labels[name], () => act(() => ask(name, row.scope)), { disabled: busy })
  const facts = row.wslVersion
    ? [`WSL ${row.wslVersion}`, labels[row.running ? 'running' : 'stopped'], row.isDefault && labels.default]
    : []
  return h(
    'section',
    { className: 'tk-card', 'aria-label': row.name },
    h(
      'div',
      { className: 'tk-line' },
      h('h3', null, row.name),
      h('span', { className: 'tk-grow tk-note' }, busy ? labels.working : facts.filter(Boolean).join(' · ')),
      action('quick'),
      action('full'),
      row.repairable && action('repair'),
      report && action('clear'),
    ),
    failure,
    report &&
      h(
        Fragment,
        null,
        h('p', { className: `tk-${report.verdict}` }, report.headline),
        h('p', { className: 'tk-note' }, row.origin),
        report.fixes.map(({ id, outcome, error }) => h('p', { key: id }, `${id}: ${labels[outcome] ?? outcome} ${error}`)),
        h(
          'details',
          null,
          h('summary', null, `${labels.checks} (${report.checks.length})`),
          report.checks.map((check) => checkLine(check, labels)),
        ),
      ),
  )
}

function checkLine({ id, distro, status, title, detail, remedy, command }: DoctorCheck, labels: Labels): ReactNode {
  const advice = command && remedy.endsWith(command) ? remedy.slice(0, -command.length).trim() : remedy
  return h(
    'div',
    { key: `${distro} ${id} ${title}`, className: 'tk-check' },
    h('span', { className: `tk-${status}` }, labels[status] ?? status),
    h(
      'div',
      null,
      h('p', null, title, ' ', h('span', { className: 'tk-note' }, id)),
      h('p', { className: 'tk-note' }, detail),
      advice && h('p', null, advice),
      command && h('pre', null, command),
    ),
  )
}
