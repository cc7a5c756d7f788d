// Package zfp decompresses zfp's streams through libzfp, which it loads at first use.
package zfp
