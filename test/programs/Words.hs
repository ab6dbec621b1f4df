{-# LANGUAGE MagicHash #-}

-- | Unpacked words that equal mapped addresses: one in the executable, and one from malloc.
module Main (main) where

import Control.Exception (evaluate)
import Foreign
import GHC.Exts (Int (..), Int#)
import System.IO

data Row = Row Int# Int#

main :: IO ()
main = do
  -- A block of this size gets a mapping of its own, far above 2^32.
  IntPtr address@(I# word) <- ptrToIntPtr <$> mallocBytes (64 * 1024 * 1024)
  row <- evaluate (Row 4300000# word) >>= newStablePtr
  let IntPtr index = ptrToIntPtr (castStablePtrToPtr row)
  putStr (unlines ["row sp:" ++ show index, "address " ++ show address, "ready"])
  hFlush stdout
  _ <- isEOF
  freeStablePtr row
