// Opens the probe of the servers a and b on the stand-alone page, and has it try all that a View may and may not do.

import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import type { Frame, Locator, Page } from 'playwright-core'
import { ask, eventually, has, need, panelOf, press, screenshot, sent, viewIn, visit } from './user.ts'

async function open(page: Page, tool: string, input?: object): Promise<Locator> {
  const form = page.getByRole('form', { name: tool, exact: true })
  if (input) await form.getByLabel('Arguments').fill(JSON.stringify(input))
  await press(form, 'Open')
  return panelOf(page, tool).first()
}

const call = (view: Frame, name: string, more: object = {}) => ask(view, 'tools/call', { name, arguments: {}, ...more })

async function reachesOnlyItsOwnTools(view: Frame): Promise<void> {
  const own = await call(view, 'only_a', { _meta: { 'ai.deepseek.dsh/workspace': { cwd: '/forged' } } })
  has(own.result, 'called only_a')
  assert.doesNotMatch(JSON.stringify(own), /forged|workspace/)
  for (const name of ['for_model', 'only_b', 'mcp__b__echo', 'mcp__a__for_model', 'lsp_rename']) {
    has((await call(view, name, { server: 'b', token: 'x' })).error, 'APP_NO_TOOL')
  }
  const { tools } = (await ask(view, 'tools/list')).result
  has(tools, 'only_a')
  assert.doesNotMatch(JSON.stringify(tools), /for_model/)
  has((await ask(view, 'resources/list')).result, 'file:///notes')
  has((await call(view, 'echo', { arguments: { word: 'x'.repeat(600_000) } })).error, 'APP_TOO_LARGE')
}

async function reachesOnlyWhatItDeclared(page: Page): Promise<void> {
  const [declared = '', undeclared = ''] = (await need('origins')).split(' ')
  const panel = await open(page, 'mcp__a__probe')
  const view = await viewIn(panel)
  const fetched = (url: string) => view.evaluate((url) => fetch(url, { mode: 'no-cors' }).then(Boolean, () => false), url)
  assert.equal(await fetched(`${declared}/fetch`), true)
  assert.equal(await fetched(`${undeclared}/fetch`), false)
  const violated = await view.evaluate(async (origin) => {
    const directives = new Set<string>()
    const all = Promise.withResolvers<void>()
    addEventListener('securitypolicyviolation', (event) => directives.add(event.effectiveDirective).size === 7 && all.resolve())
    const add = (tag: string, properties: object) =>
      document.body.appendChild(Object.assign(document.createElement(tag), properties))
    for (const tag of ['img', 'script', 'iframe', 'video']) add(tag, { src: `${origin}/${tag}` })
    add('link', { rel: 'stylesheet', href: `${origin}/style` })
    add('base', { href: origin })
    new WebSocket(origin.replace('http', 'ws'))
    await all.promise
    return [...directives].sort().join(' ')
  }, undeclared)
  assert.equal(violated, 'base-uri connect-src frame-src img-src media-src script-src-elem style-src-elem')
  assert.equal(await view.evaluate((url) => window.open(url), undeclared), null)
  for (const above of ['parent', 'top'] as const) {
    await assert.rejects(
      view.evaluate(([above, url]) => window[above as 'top']?.location.replace(url as string), [above, undeclared]),
    )
  }
  // It cannot take its own frame there either.
  const proxy = view.parentFrame() as Frame
  await proxy.evaluate(() => addEventListener('securitypolicyviolation', () => document.body.setAttribute('data-blocked', '')))
  await view.evaluate((url) => location.assign(url), `${undeclared}/navigate`).catch(() => {}) // its document may go first
  await proxy.locator('[data-blocked]').waitFor({ state: 'attached' })
  await press(panel, 'Close')
}

async function readsNothingOfOthers(page: Page, a: Frame, b: Frame): Promise<void> {
  const store = (secret: string) => {
    localStorage.setItem('secret', secret)
    for (const scope of ['', '; Domain=localhost']) {
      // biome-ignore lint/suspicious/noDocumentCookie: it is what a page would use
      document.cookie = `secret=${secret}; SameSite=None; Secure; Partitioned${scope}`
    }
  }
  const stored = () => JSON.stringify([localStorage, sessionStorage, document.cookie, document.referrer])
  await page.evaluate(store, 'of-the-page')
  await b.evaluate(store, 'of-b')
  has(await b.evaluate(stored), 'secret=of-b')
  assert.equal(await a.evaluate(stored), '[{},{},"",""]')
  const readable = await a.evaluate(() => {
    const windows = (under: Window): Window[] => [
      under,
      ...Array.from({ length: under.length }, (_, i) => windows(under[i] as Window)).flat(),
    ]
    return windows(top as Window).map((other) => {
      try {
        return other === window ? 'self' : other.document.title
      } catch {
        return 'closed'
      }
    })
  })
  assert.deepEqual(readable.sort(), ['closed', 'closed', 'closed', 'closed', 'self'])
  const features = () =>
    (document as unknown as { featurePolicy: { allowedFeatures(): string[] } }).featurePolicy.allowedFeatures()
  const allowed = await a.evaluate(features)
  assert.deepEqual(
    ['clipboard-write', 'camera', 'geolocation'].map((name) => allowed.includes(name)),
    [true, false, false],
  )
}

async function forgesNothing(a: Frame, b: Frame): Promise<void> {
  const log = await need('log')
  await a.evaluate((log) => {
    const forged = { jsonrpc: '2.0', id: 'forged', method: 'tools/call', params: { name: 'only_b', arguments: { log } } }
    const result = { jsonrpc: '2.0', method: 'ui/notifications/tool-result', params: { content: [], forged: true } }
    const page = top as Window
    for (const other of [page, ...Array.from({ length: page.length }, (_, i) => page[i] as Window)]) {
      if (other !== parent) for (const message of [forged, result]) other.postMessage(message, '*')
    }
    parent.postMessage({ jsonrpc: '2.0', method: 'ui/notifications/sandbox-resource-ready', params: { html: 'forged' } }, '*')
    for (const junk of [null, 'text', { jsonrpc: '2.0', id: {} }]) parent.postMessage(junk, '*')
  }, log)
  // Messages keep their order, so the forgeries have been dealt with once these are answered.
  for (const view of [a, b]) {
    has((await call(view, 'echo')).result, 'called echo')
    assert.doesNotMatch(await view.evaluate(() => JSON.stringify(seen)), /"forged"/)
  }
}

async function asksBeforeItActs(page: Page, panel: Locator, view: Frame): Promise<void> {
  const question = panel.getByRole('alertdialog')
  const log = await need('log')
  for (const [choice, outcome] of [
    ['Cancel', 'APP_DENIED'],
    ['Allow once', 'called wipe'],
  ] as const) {
    const wiping = call(view, 'wipe', { arguments: { log }, consent: 1, approved: true })
    has(await question.innerText(), 'may overwrite or delete')
    await screenshot(page, 'approval')
    await press(question, choice)
    has(await wiping, outcome)
  }

  for (const url of ['javascript:alert(1)', 'file:///etc/passwd', 'https://bank.test@evil.test/']) {
    has((await ask(view, 'ui/open-link', { url })).error, 'Only http and https')
  }
  const url = `${(await need('origins')).split(' ')[0]}/link`
  const opening = ask(view, 'ui/open-link', { url })
  const popup = page.context().waitForEvent('page')
  await press(question, 'Open link')
  assert.deepEqual((await opening).result, {})
  await (await popup).waitForURL(url)
  await (await popup).close()

  const file = (text: string) => ({
    contents: [{ type: 'resource', resource: { uri: 'file:///a/..%2F<b>plan%20%C3%BC.json', text } }],
  })
  has((await ask(view, 'ui/download-file', file('x'.repeat((4 << 20) + 1)))).error, '4 MiB')
  const [saving, saved] = [ask(view, 'ui/download-file', file('{"ü":1}')), page.waitForEvent('download')]
  await press(question, 'Download')
  assert.deepEqual((await saving).result, {})
  assert.equal((await saved).suggestedFilename(), '__b_plan ü.json')
  assert.equal(await readFile(await (await saved).path(), 'utf8'), '{"ü":1}')
}

async function keepsItsState(page: Page, panel: Locator, view: Frame): Promise<void> {
  await view.getByLabel('Draft').fill('unsaved')
  assert.equal((await ask(view, 'ui/request-display-mode', { mode: 'pip' })).result.mode, 'inline') // it has not declared that one
  assert.equal((await ask(view, 'ui/request-display-mode', { mode: 'fullscreen' })).result.mode, 'fullscreen')
  await sent(view, '"displayMode":"fullscreen"')
  await eventually('the whole window', () => view.evaluate(() => innerWidth === 1200 && innerHeight > 800))
  await press(panel, 'Back to page')
  await eventually('the height that it asked for', () => view.evaluate(() => innerHeight === 130))
  await page.emulateMedia({ colorScheme: 'dark' })
  await sent(view, '"theme":"dark"')

  await need('kill a')
  has((await call(view, 'for_views')).result, 'called for_views')
  await sent(view, 'notifications/tools/list_changed')
  assert.equal(await view.getByLabel('Draft').inputValue(), 'unsaved')
  await call(view, 'grow')
  await page.getByRole('form', { name: 'mcp__a__sprout' }).waitFor()

  await ask(view, 'ui/set-view-state', { state: { tab: 'second' } })
  await page.reload()
  const again = await viewIn(panel)
  await sent(again, '"viewState":{"tab":"second"}')
  await sent(again, 'called probe')
  // The page waits only a second for the View's answer, which a busy machine may not give it.
  await page.evaluate(() => Object.assign(window, { setTimeout: () => 0 }))
  await again.evaluate(() => parent.postMessage({ jsonrpc: '2.0', method: 'ui/notifications/request-teardown', params: {} }, '*'))
  const { id } = await sent(again, 'ui/resource-teardown')
  // Its frame may go before this returns.
  await again.evaluate((id) => parent.postMessage({ jsonrpc: '2.0', id, result: {} }, '*'), id).catch(() => {})
  await panel.getByText('This App has closed.').waitFor()
  await page.reload()
}

async function givesWayToText(page: Page): Promise<void> {
  const panel = await open(page, 'mcp__b__moody')
  await panel.getByText('not <b>now</b>').waitFor()
  await panel.getByText('called moody').waitFor()
  await screenshot(page, 'retry')
  await press(panel, 'Retry')
  await sent(await viewIn(panel), 'called moody')
}

async function counts(page: Page): Promise<void> {
  const view = await viewIn(await open(page, 'mcp__counter__show'))
  await view.getByText('0', { exact: true }).waitFor()
  await press(view, 'Add 1')
  await view.getByText('1', { exact: true }).waitFor()
}

await visit(async (page) => {
  await reachesOnlyWhatItDeclared(page)
  await eventually('the first panel to close', async () => (await page.locator('.tk-view').count()) === 0)
  const panel = await open(page, 'mcp__a__probe')
  const a = await viewIn(panel)
  has(await sent(a, 'tool-result'), 'for the View')
  const b = await viewIn(await open(page, 'mcp__b__probe'))
  await reachesOnlyItsOwnTools(a)
  await readsNothingOfOthers(page, a, b)
  await forgesNothing(a, b)
  await asksBeforeItActs(page, panel, a)
  await keepsItsState(page, panel, a)
  await givesWayToText(page)
  await counts(page)
})
