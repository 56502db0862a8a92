import { PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge'

/** The official transport checks only a message's source, and posts to any origin. This one holds both to the proxy's. */
export function transportTo(proxy: Window, origin: string, signal: AbortSignal): PostMessageTransport {
  function vet(event: MessageEvent): void {
    if (event.source !== proxy) return
    if (event.origin !== origin) event.stopImmediatePropagation()
    // The specification gives a message one block of content, and the SDK a list.
    else if (event.data?.method === 'ui/message' && event.data.params?.content?.type) {
      event.data.params.content = [event.data.params.content]
    }
  }
  addEventListener('message', vet, { capture: true, signal })
  const target = { postMessage: (message: unknown) => proxy.postMessage(message, origin) }
  return new PostMessageTransport(target as Window, proxy)
}
