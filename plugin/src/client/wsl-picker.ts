// The folder picker, which lists distros beside this computer's folders.

import { type FormEvent, createElement as h, type ReactNode, useEffect, useState } from 'react'
import { type Folder, type FolderListing, FolderListingSchema, FolderRequestSchema } from '../gen/toolkeeper/v1/plugin_wsl_pb.ts'
import { callBinary } from './binary.ts'
import { button, Dialog, locale, type Page, useAction, usePage } from './wsl-ui.ts'

/** What the harness gives the occupant of a directory flow. */
export interface Flow {
  open: boolean
  busy: boolean
  onPicked(path: string): void
  onCancel(): void
}

export function Picker({ page, flow }: { page: Page; flow: Flow }): ReactNode {
  const labels = usePage(page)?.labels ?? {}
  const [listing, setListing] = useState<FolderListing>()
  const [typed, setTyped] = useState('')
  const [newName, setNewName] = useState<string>()
  const [showHidden, setShowHidden] = useState(false)
  const [asked, setAsked] = useState<{ path: string; question: string }>()
  const { busy, failure, act } = useAction()
  const disabled = busy || flow.busy

  async function list(request: { path?: string; home?: boolean; create?: string }): Promise<string> {
    const found = await callBinary(page.ctx, FolderRequestSchema, { ...request, locale: locale() }, FolderListingSchema)
    setListing(found)
    setTyped(found.path)
    setNewName(undefined)
    return found.path
  }
  useEffect(() => act(() => list({})), [])

  async function pick(): Promise<void> {
    const path = typed === listing?.path ? typed : await list({ path: typed })
    const { question } = await page.workspace(path)
    if (question) setAsked({ path, question })
    else flow.onPicked(path)
  }

  const cancel = button(labels.cancel, flow.onCancel)
  const dialog = (...children: ReactNode[]) => h(Dialog, { title: labels.pickerTitle, onClose: flow.onCancel }, ...children)
  if (asked) {
    const answer = (choice: 'distro' | 'host', className: string) =>
      button(labels[choice], () => act(() => page.choose(asked.path, choice).then(() => flow.onPicked(asked.path))), {
        disabled,
        className,
      })
    return dialog(
      h('p', { className: 'tk-note' }, asked.path),
      h('p', null, asked.question),
      failure,
      h(
        'div',
        { className: 'tk-line' },
        h('span', { className: 'tk-grow' }),
        cancel,
        answer('host', 'tk-button'),
        answer('distro', 'tk-button tk-main'),
      ),
    )
  }

  const go = (request: Parameters<typeof list>[0]) => () => act(() => list(request))
  const field = (label: string | undefined, value: string, set: (value: string) => void, submit: () => void, beside: ReactNode) =>
    h(
      'form',
      {
        className: 'tk-line',
        onSubmit(event: FormEvent) {
          event.preventDefault()
          if (!disabled) submit()
        },
      },
      h('input', { type: 'text', 'aria-label': label, placeholder: label, value, onChange: (event) => set(event.target.value) }),
      beside,
    )
  const crumb = ({ name, path }: { name?: string; path: string }) =>
    h('span', { key: path }, path && '›', button(name, go({ path }), { disabled, className: 'tk-plain' }))
  const entry = ({ name, path, note, distro }: Folder) =>
    h(
      'li',
      { key: path },
      h(
        'button',
        { type: 'button', className: 'tk-plain tk-wide', disabled, onClick: go({ path, home: distro }) },
        h('span', null, name),
        h('span', { className: 'tk-note' }, note),
      ),
    )
  const create = go({ path: listing?.path, create: newName })
  return dialog(
    field(labels.path, typed, setTyped, go({ path: typed }), button(labels.home, go({ home: true }), { disabled })),
    h('nav', null, [{ name: labels.top, path: '' }, ...(listing?.crumbs ?? [])].map(crumb)),
    h('ul', { className: 'tk-folders' }, listing?.entries.filter(({ hidden }) => showHidden || !hidden).map(entry)),
    listing?.truncated && h('p', { className: 'tk-note' }, labels.truncated),
    newName !== undefined && field(labels.newFolder, newName, setNewName, create, button(labels.create, create, { disabled })),
    failure,
    h(
      'div',
      { className: 'tk-line' },
      button(labels.newFolder, () => setNewName(''), { disabled: disabled || !listing?.path }),
      h(
        'label',
        null,
        h('input', { type: 'checkbox', checked: showHidden, onChange: () => setShowHidden(!showHidden) }),
        ' ',
        labels.showHidden,
      ),
      h('span', { className: 'tk-grow tk-note', role: 'status' }, busy && labels.working),
      cancel,
      button(labels.open, () => act(pick), { disabled: disabled || !typed.trim(), className: 'tk-button tk-main' }),
    ),
  )
}
