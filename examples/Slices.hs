{-# OPTIONS_GHC -O0 #-}

-- | Taking part of a ByteString copies nothing, and keeps all of the buffer alive.
module Main (main) where

import Control.Exception (evaluate)
import qualified Data.ByteString.Char8 as Bytes
import Example

main :: IO ()
main = do
  [method, path, version] <- mapM evaluate (Bytes.words (Bytes.pack "GET /index.html HTTP/1.1"))
  copy <- evaluate (Bytes.copy method)
  present ["method" =: method, "path" =: path, "version" =: version, "copy" =: copy]
