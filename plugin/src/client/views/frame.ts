// One run of a View's document: its frame, and the bridge that answers it.

import { AppBridge, getViewDisplayModes, type McpUiHostContext } from '@modelcontextprotocol/ext-apps/app-bridge'
import {
  type AppEntry,
  Consent,
  type OpenedView,
  OpenedViewSchema,
  OpenViewRequestSchema,
  ViewReplySchema,
  ViewRequestSchema,
} from '../../gen/toolkeeper/v1/plugin_apps_pb.ts'
import { CodedError, pack } from '../../wire.ts'
import { element } from './dom.ts'
import type { Link } from './link.ts'
import { type Ask, download, openLink, sendMessage } from './outward.ts'
import { heights, modes, type Panel } from './panel.ts'
import { load, save } from './store.ts'
import { theme, watchTheme } from './theme.ts'
import { transportTo } from './transport.ts'

/** The build fills it in. */
declare const TOOLKEEPER_VERSION: string

const teardownTimeoutMs = 1000
const maxStateBytes = 64 << 10

/** Where a View belongs. */
export interface Place {
  link: Link
  entry: AppEntry
  sessionId: string
  /** Tells it from the session's other Views, also after a reload. */
  instance: string
  /** Sends a message as the user. A page without it has no model. */
  send?(text: string): Promise<void>
}

export const stateKey = ({ sessionId, instance }: Place) => `state:${sessionId}:${instance}`

/** Runs attempt, and again if the binary leaves it to the page to ask the user, and the user agrees. */
export async function withConsent<Reply>(attempt: (consent: Consent) => Promise<Reply>, ask: Ask): Promise<Reply> {
  try {
    return await attempt(Consent.UNSPECIFIED)
  } catch (error) {
    if (!(error instanceof CodedError) || error.code !== 'APP_APPROVAL_NEEDED') throw error
    const detail = error.message.slice(error.code.length + 2)
    if (await ask({ title: 'This App needs your approval.', detail, accept: 'Allow once' })) return attempt(Consent.GIVEN)
    throw new CodedError('APP_DENIED', 'the user did not approve the call')
  }
}

export class Frame {
  /** Set once the View has said that it is initialized. Nothing may be sent to it earlier. */
  bridge?: AppBridge

  readonly #place: Place
  readonly #panel: Panel
  readonly #life = new AbortController()
  readonly #iframe = element('iframe')
  #token = ''

  constructor(place: Place, panel: Panel) {
    this.#place = place
    this.#panel = panel
    this.#iframe.title = place.entry.title
    this.#iframe.sandbox.add('allow-scripts', 'allow-same-origin', 'allow-forms')
    panel.root.append(this.#iframe)
  }

  /** Resolves once the View has started. Ready is called then, and whenever it has loaded itself again. */
  async start(ready: () => void, wantsToClose: () => void): Promise<void> {
    const { signal } = this.#life
    const opened = await this.#open()
    const settings = JSON.parse(opened.settingsJson)
    const proxy = this.#iframe.contentWindow
    if (!proxy) throw new Error('The View is not on the page.')
    this.#panel.root.toggleAttribute('data-plain', settings.prefersBorder === false)

    const bridge = this.#newBridge(settings)
    const started = Promise.withResolvers<void>()
    bridge.addEventListener('initialized', () => {
      this.bridge = bridge
      this.#panel.allow(getViewDisplayModes(settings, bridge.getAppCapabilities()) ?? modes)
      ready()
      started.resolve()
    })
    bridge.addEventListener('requestteardown', wantsToClose)
    await bridge.connect(transportTo(proxy, new URL(opened.url).origin, signal))
    signal.throwIfAborted()
    signal.addEventListener('abort', () => {
      started.reject(signal.reason)
      void bridge.close()
    })
    this.#follow()
    Object.assign(this.#iframe, { allow: opened.allow, src: opened.url })
    await started.promise
  }

  /** Gives the View a moment to save its work. It never rejects. */
  async stop(): Promise<void> {
    if (this.#iframe.isConnected) await this.bridge?.teardownResource({}, { timeout: teardownTimeoutMs }).catch(() => {})
    this.bridge = undefined
    this.#life.abort()
    this.#iframe.remove()
  }

  /** Tells the View of whatever has changed around it. */
  readonly refresh = (): void => this.bridge?.setHostContext(this.#context())

  async #open(): Promise<OpenedView> {
    const { link, entry, sessionId, instance } = this.#place
    const request = pack(OpenViewRequestSchema, { publicName: entry.publicName, sessionId, instance })
    const opened = await link.call(request, OpenedViewSchema, this.#life.signal)
    this.#token = opened.token
    return opened
  }

  /** Passes a request on. A binary that has been replaced does not know the token, and gives another. */
  async #relay(method: string, params: unknown, signal: AbortSignal, consent?: Consent) {
    const send = () => {
      const request = pack(ViewRequestSchema, { token: this.#token, method, paramsJson: JSON.stringify(params ?? {}), consent })
      return this.#place.link.call(request, ViewReplySchema, signal)
    }
    const reply = await send().catch(async (error) => {
      if (!(error instanceof CodedError) || error.code !== 'APP_VIEW_EXPIRED') throw error
      await this.#open()
      return send()
    })
    return JSON.parse(reply.resultJson)
  }

  #newBridge({ csp, permissions }: { csp: object; permissions: object }): AppBridge {
    const { send } = this.#place
    const capabilities = {
      openLinks: {},
      downloadFile: {},
      logging: {},
      serverTools: { listChanged: true },
      serverResources: { listChanged: true },
      sandbox: { csp, permissions },
      viewState: { maxBytes: maxStateBytes },
      ...(send && { message: { text: {} }, updateModelContext: { text: {}, structuredContent: {} } }),
    }
    const hostContext = { ...this.#context(), viewState: load<McpUiHostContext['viewState']>(stateKey(this.#place)) ?? null }
    const bridge = new AppBridge(null, { name: 'toolkeeper', version: TOOLKEEPER_VERSION }, capabilities, { hostContext })
    type Extra = { mcpReq: { signal: AbortSignal } }
    const relay = (method: string) => (params: unknown, extra: Extra) => this.#relay(method, params, extra.mcpReq.signal)
    // A View may give up on a request sooner than the user can read it, and they may still want it done.
    const ask: Ask = (question) => this.#panel.ask(question, this.#life.signal)

    bridge.oncalltool = (params, extra) =>
      withConsent(
        (consent) => this.#relay('tools/call', params, extra.mcpReq.signal, consent),
        (question) => this.#panel.ask(question, extra.mcpReq.signal),
      )
    bridge.setRequestHandler('tools/list', ({ params }, extra) => relay('tools/list')(params, extra))
    bridge.onreadresource = relay('resources/read')
    bridge.onlistresources = relay('resources/list')
    bridge.onlistresourcetemplates = relay('resources/templates/list')
    bridge.onlistprompts = relay('prompts/list')
    bridge.onopenlink = ({ url }) => openLink(url, ask)
    bridge.ondownloadfile = (params, extra) =>
      download(params, ask, async (uri) => (await relay('resources/read')({ uri }, extra)).contents)
    bridge.onsetviewstate = async ({ state }) => {
      save(stateKey(this.#place), state)
      return {}
    }
    bridge.onrequestdisplaymode = async ({ mode }) => {
      // Once the user has sent it back, it takes more of the page only while they are at work in it.
      const welcome = !this.#panel.dismissed || document.activeElement === this.#iframe
      if (mode === 'inline' || (welcome && this.#iframe.checkVisibility({ visibilityProperty: true }))) this.#panel.setMode(mode)
      return { mode: this.#panel.mode }
    }
    if (send) {
      bridge.onmessage = (params) => sendMessage(params, ask, send)
      bridge.onupdatemodelcontext = relay('ui/update-model-context')
    }
    bridge.addEventListener(
      'sizechange',
      ({ height }) => height && this.#panel.mode === 'inline' && this.#panel.setHeight(height),
    )
    bridge.addEventListener('loggingmessage', ({ level, data }) => console.info(`[${this.#place.entry.server} ${level}]`, data))
    return bridge
  }

  #context(): McpUiHostContext {
    const { clientWidth: width, clientHeight: height } = this.#iframe
    const { mode } = this.#panel
    return {
      ...theme(),
      toolInfo: { id: this.#place.instance, tool: JSON.parse(this.#place.entry.definitionJson) },
      displayMode: mode,
      availableDisplayModes: modes,
      containerDimensions: mode === 'inline' ? { width, maxHeight: heights.most } : { width, height },
      locale: navigator.language,
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      userAgent: `toolkeeper/${TOOLKEEPER_VERSION}`,
      platform: 'web',
      deviceCapabilities: { touch: navigator.maxTouchPoints > 0, hover: matchMedia('(hover: hover)').matches },
    }
  }

  #follow(): void {
    const { signal } = this.#life
    const { link, entry } = this.#place
    watchTheme(this.refresh, signal)
    const sizes = new ResizeObserver(this.refresh)
    sizes.observe(this.#iframe)
    signal.addEventListener('abort', () => sizes.disconnect())

    let revision = link.entry(entry.publicName)?.revision
    const compare = () => {
      const now = link.entry(entry.publicName)?.revision
      const { bridge } = this
      if (bridge && now !== revision) {
        void Promise.allSettled([bridge.sendToolListChanged(), bridge.sendResourceListChanged(), bridge.sendPromptListChanged()])
      }
      revision = now
    }
    link.addEventListener('change', compare, { signal })
  }
}
