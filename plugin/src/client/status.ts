// The status page of "toolkeeper serve --http". The binary draws it, with all text
// escaped; this keeps it fresh. It is built into internal/web, and is no part of the plugin.

const refreshMs = 1000
const part = (id: string) => document.getElementById(id) as HTMLElement

async function ask(path: string, form?: Record<string, string>): Promise<string> {
  const response = await fetch(`/status/${path}`, {
    method: form ? 'POST' : 'GET',
    body: form ? new URLSearchParams(form) : null,
    headers: { Authorization: `Bearer ${new URLSearchParams(location.hash.slice(1)).get('token')}` },
  })
  if (!response.ok) throw new Error(await response.text())
  return response.text()
}

/** Keeps each element that has an id and is still there, and with it the focus, an open log and a selection. */
function update(shown: Element, fresh: Element): void {
  if (shown.innerHTML === fresh.innerHTML) return
  if (![...fresh.children].some(({ id }) => id)) {
    shown.replaceChildren(...fresh.childNodes)
    return
  }
  const wanted = [...fresh.children].map((child) => {
    const kept = [...shown.children].find(({ id }) => id && id === child.id)
    if (kept) update(kept, child)
    return kept ?? child
  })
  for (const child of [...shown.children]) if (!wanted.includes(child)) child.remove()
  for (const [at, child] of wanted.entries()) {
    if (shown.children[at] !== child) shown.insertBefore(child, shown.children[at] ?? null)
  }
}

function tell(text: string): void {
  if (part('notice').textContent !== text) part('notice').textContent = text
}

/** A failed restart stays on show until the next is tried. */
let refusal = ''

async function refresh(): Promise<void> {
  try {
    const fresh = document.createElement('div')
    fresh.innerHTML = await ask('view')
    update(part('view'), fresh)
    tell(refusal)
  } catch (error) {
    tell(error instanceof TypeError ? 'toolkeeper does not answer. What is shown may be out of date.' : (error as Error).message)
  }
}

async function keepFresh(): Promise<void> {
  if (!document.hidden) await refresh()
  setTimeout(() => void keepFresh(), refreshMs)
}

async function restart({ kind = '', key = '' }: DOMStringMap): Promise<void> {
  refusal = await ask('restart', { kind, key }).catch((error: Error) => error.message)
  await refresh()
}

async function examine(): Promise<void> {
  part('report').textContent = 'Checking…'
  part('report').textContent = await ask('doctor', {}).catch((error: Error) => error.message)
}

part('view').addEventListener('click', ({ target }) => {
  if (target instanceof HTMLButtonElement) void restart(target.dataset)
})
part('examine').addEventListener('click', () => void examine())
part('open-apps').setAttribute('href', `/apps${location.hash}`)
void keepFresh()

export {}
