// What a View may do beyond its frame, each time with the user's consent.

import { base64Decode } from '@bufbuild/protobuf/wire'
import type { McpUiDownloadFileRequest, McpUiMessageRequest } from '@modelcontextprotocol/ext-apps/app-bridge'
import { element } from './dom.ts'
import type { Question } from './panel.ts'

const maxDownloadBytes = 4 << 20
const maxDownloadFiles = 8
const maxMessageChars = 16384

/** Resolves with the user's answer. */
export type Ask = (question: Question) => Promise<boolean>
export type Contents = { uri: string; text: string } | { uri: string; blob: string }
const declined = { isError: true }

export async function openLink(address: string, ask: Ask) {
  const url = URL.parse(address)
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw new Error('Only http and https links without credentials can be opened.')
  }
  if (!(await ask({ title: `This App wants to open a link to ${url.host}.`, detail: url.href, accept: 'Open link' })))
    return declined
  open(url, '_blank', 'noopener,noreferrer')
  return {}
}

export async function sendMessage({ content }: McpUiMessageRequest['params'], ask: Ask, send: (text: string) => Promise<void>) {
  const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('\n')
  if (content.some(({ type }) => type !== 'text') || !text.trim() || text.length > maxMessageChars) {
    throw new Error(`A message must be text of 1 to ${maxMessageChars} characters.`)
  }
  if (!(await ask({ title: 'This App wants to send a message in your name.', detail: text, accept: 'Send' }))) return declined
  await send(text)
  return {}
}

/** A link is read from the View's own server, and never fetched by the page. */
export async function download(
  { contents }: McpUiDownloadFileRequest['params'],
  ask: Ask,
  read: (uri: string) => Promise<Contents[]>,
) {
  if (contents.length < 1 || contents.length > maxDownloadFiles) throw new Error(`A download has 1 to ${maxDownloadFiles} files.`)
  const files: File[] = []
  for (const item of contents) {
    for (const resource of item.type === 'resource' ? [item.resource] : await read(item.uri)) {
      const bytes = 'text' in resource ? resource.text : base64Decode(resource.blob)
      files.push(new File([bytes], fileName(resource.uri), { type: 'application/octet-stream' }))
    }
    if (files.length > maxDownloadFiles || files.reduce((sum, { size }) => sum + size, 0) > maxDownloadBytes) {
      throw new Error(`A download may have ${maxDownloadFiles} files and ${maxDownloadBytes >> 20} MiB.`)
    }
  }
  const detail = files.map(({ name, size }) => `${name} (${size.toLocaleString()} bytes)`).join('\n')
  if (!(await ask({ title: 'This App wants to save to your downloads.', detail, accept: 'Download' }))) return declined
  for (const file of files) {
    const href = URL.createObjectURL(file)
    element('a', { href, download: file.name }).click()
    setTimeout(() => URL.revokeObjectURL(href), 60_000)
  }
  return {}
}

/** It has no folder, and no character that would hide its ending from the user. */
function fileName(uri: string): string {
  const last = uri.split(/[/\\]/).pop() ?? ''
  const decoded = new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? ''
  return (
    decoded
      .replace(/[\p{C}/\\:*?"<>|]/gu, '_')
      .replace(/^[.\s]+/, '')
      .slice(-120) || 'download'
  )
}
