"""What a plain column holds, for `Stack.infer`."""
