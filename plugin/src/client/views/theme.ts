import type { McpUiHostContext, McpUiStyles } from '@modelcontextprotocol/ext-apps/app-bridge'

/** The harness's colours, by the names that Views know. */
const colours = {
  '--color-background-primary': 'bg-base',
  '--color-text-primary': 'label-primary',
  '--color-text-secondary': 'label-secondary',
  '--color-text-tertiary': 'label-tertiary',
  '--color-border-primary': 'border-l3',
  '--color-border-secondary': 'border-l2',
}

const systemIsDark = () => matchMedia('(prefers-color-scheme: dark)')

export function theme(): Pick<McpUiHostContext, 'theme' | 'styles'> {
  const style = getComputedStyle(document.body)
  const dark = style.colorScheme === 'dark' || (style.colorScheme !== 'light' && systemIsDark().matches)
  const variables = Object.entries(colours).map(([name, alias]) => [name, style.getPropertyValue(`--dsw-alias-${alias}`)])
  variables.push(['--font-sans', style.fontFamily])
  return {
    theme: dark ? 'dark' : 'light',
    styles: { variables: Object.fromEntries(variables.filter(([, value]) => value)) as McpUiStyles },
  }
}

export function watchTheme(changed: () => void, signal: AbortSignal): void {
  const observer = new MutationObserver(changed)
  for (const node of [document.documentElement, document.body]) observer.observe(node, { attributes: true })
  const system = systemIsDark()
  system.addEventListener('change', changed)
  signal.addEventListener('abort', () => {
    observer.disconnect()
    system.removeEventListener('change', changed)
  })
}
