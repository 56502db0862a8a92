// The page of "toolkeeper serve --http". It is built into internal/web, and is no part of the plugin.

import { type AppEntry, RunAppRequestSchema, ViewReplySchema } from '../gen/toolkeeper/v1/plugin_apps_pb.ts'
import { messageOf, pack } from '../wire.ts'
import { button, element } from './views/dom.ts'
import { stateKey, withConsent } from './views/frame.ts'
import { Link } from './views/link.ts'
import { forget, load, save } from './views/store.ts'
import { addStyle } from './views/style.ts'
import { type Call, textOf, View } from './views/view.ts'

const token = () => new URLSearchParams(location.hash.slice(1)).get('token')
const part = (id: string) => document.getElementById(id) as HTMLElement
const link = new Link()
/** The calls on the page, by id. They come back after a reload, and are not made again. */
const calls = new Map(load<[string, { publicName: string; call: Call }][]>('calls'))
const views = new Map<string, View>()
const forms = new Map<string, HTMLFormElement>()

async function locate(): Promise<string> {
  const response = await fetch('/apps/socket', { method: 'POST', headers: { Authorization: `Bearer ${token()}` } })
  if (!response.ok) throw new Error(await response.text())
  return response.text()
}

function remember(): void {
  try {
    save('calls', [...calls])
  } catch {
    forget('calls') // they are too large for the browser, and an older list would be wrong
  }
}

function addView(entry: AppEntry, call: Call, closed?: () => void): View {
  const seat = element('div')
  async function close(): Promise<void> {
    closed?.()
    calls.delete(call.id)
    views.delete(call.id)
    remember()
    await view.close()
    forget(stateKey(view.place))
    seat.remove()
  }
  const view = new View({ link, entry, sessionId: '', instance: call.id }, call, button('Close', close))
  views.set(call.id, view)
  seat.append(view.panel.root)
  part('views').prepend(seat)
  return view
}

async function run(entry: AppEntry, argumentsJson: string): Promise<void> {
  const call: Call = { id: crypto.randomUUID(), arguments: JSON.parse(argumentsJson) }
  const record = { publicName: entry.publicName, call: { ...call, failure: 'The page was reloaded during the call.' } as Call }
  const running = new AbortController()
  const view = addView(entry, call, () => running.abort())
  calls.set(call.id, record)
  remember()
  view.panel.root.scrollIntoView({ block: 'nearest' })
  try {
    const { resultJson } = await withConsent(
      (consent) =>
        link.call(
          pack(RunAppRequestSchema, { publicName: entry.publicName, argumentsJson, consent }),
          ViewReplySchema,
          running.signal,
        ),
      (question) => view.panel.ask(question, running.signal),
    )
    const result = JSON.parse(resultJson)
    record.call = { ...call, result, text: textOf(result.content) }
  } catch (error) {
    record.call = { ...call, failure: messageOf(error) }
  }
  view.show(record.call)
  remember()
}

function formFor(entry: AppEntry): HTMLFormElement {
  const { description = '', inputSchema } = JSON.parse(entry.definitionJson)
  const names = Object.keys(inputSchema.properties ?? {})
  const input = element('textarea', { value: '{}', ariaLabel: 'Arguments', spellcheck: false, hidden: names.length === 0 })
  const form = element(
    'form',
    { ariaLabel: entry.publicName },
    element('h2', {}, `${entry.title} `, element('small', {}, entry.server)),
    element('p', {}, description, names.length ? ` Arguments, as JSON: ${names.join(', ')}.` : ''),
    input,
    element('button', {}, 'Open'),
  )
  input.oninput = () => input.setCustomValidity(mistakeIn(input.value))
  form.onsubmit = (event) => {
    event.preventDefault()
    void run(entry, input.value.trim() || '{}')
  }
  return form
}

function mistakeIn(text: string): string {
  try {
    return JSON.parse(text.trim() || '{}')?.constructor === Object ? '' : 'Give a JSON object, such as {"name": "value"}.'
  } catch (error) {
    return messageOf(error)
  }
}

function draw(): void {
  const entries = link.catalog.entries.filter(({ opens }) => opens)
  const none = entries.length ? '' : 'No App is connected yet. Servers are listed under apps.servers in the configuration.'
  part('status').textContent = link.failure || [...link.catalog.problems, none].join('\n').trim()
  // A form is kept, so that what was typed in it outlasts a server's restart.
  const wanted = entries.map((entry) => {
    const key = entry.publicName + entry.definitionJson
    const form = forms.get(key) ?? formFor(entry)
    forms.set(key, form)
    return form
  })
  const shown = [...part('apps').children]
  if (shown.length !== wanted.length || wanted.some((form, i) => form !== shown[i])) part('apps').replaceChildren(...wanted)
  for (const [id, { publicName, call }] of calls) {
    const entry = link.entry(publicName)
    if (entry && !views.has(id)) addView(entry, call)
  }
}

addStyle()
link.addEventListener('change', draw)
void link.run(locate, new AbortController().signal)
