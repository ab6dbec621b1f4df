{-# LANGUAGE MagicHash #-}
{-# LANGUAGE UnboxedTuples #-}

-- | Looks at its own values through the module Heapvis. Its argument is a directory to write to.
module Main (main) where

import Control.Exception
import Data.Array.Base (UArray (..), listArray)
import Data.IORef
import qualified Data.Map as Map
import Data.Word (Word16)
import GHC.Exts
import GHC.IO (IO (..))
import Heapvis
import System.Environment (getArgs)

-- | Says whether a value passes the assertion.
checkNoThunks :: String -> a -> IO ()
checkNoThunks name value = do
  outcome <- try (assertNoThunks value)
  putStrLn . ((name ++ ": ") ++) $ case outcome of
    Left (AssertionFailed message) -> message
    Right () -> "no thunks"

constant :: Int
constant = length (show (product [1 .. 30 :: Integer]))
{-# NOINLINE constant #-}

-- | A thunk of bytecode that must never run: its instructions are any numbers, and it has no
-- pointers for them to refer to.
makeInvalidBytecode :: [Word16] -> IO Root
makeInvalidBytecode units = case (listArray (1, length units) units, listArray (1, 1 :: Int) [0 :: Word]) of
  (UArray _ _ _ code, UArray _ _ _ zero) -> IO $ \s0 -> case newArray# 0# () s0 of
    (# s1, mutable #) -> case unsafeFreezeArray# mutable s1 of
      (# s2, pointers #) -> case newBCO# code zero pointers 0# zero s2 of
        (# s3, bco #) -> case mkApUpd0# bco of (# thunk #) -> (# s3, "junk" := thunk #)

main :: IO ()
main = do
  [directory] <- getArgs
  count <- newIORef (3 :: Int) >>= readIORef
  let xs = map (* length directory) [1 .. count]
      shown = show (length directory)
  _ <- evaluate (length xs)
  printHeap ["xs" := xs, "it's $(rest) = \"tail\"" := xs]
  draw (directory ++ "/-x; y.svg") ["xs" := xs]
  drawWith ["-o", directory ++ "/figure.svg", "--compact", "--width", "90pt", "--caption", "注文"] ["é" := xs]
  snapshot (directory ++ "/xs.hvs") ["xs" := xs]
  snapshot (directory ++ "/all.hvs") []
  checkNoThunks "lazy" xs
  _ <- evaluate (sum xs)
  checkNoThunks "forced" xs
  checkNoThunks "lazy map" =<< evaluate (Map.insert count shown Map.empty)
  checkNoThunks "function" =<< evaluate (\n -> print (n + count + constant))
  checkNoThunks "constant" (Just constant)
  let long = replicate 60000 count ++ [length shown]
  _ <- evaluate (length long + count)
  checkNoThunks "long" long
  let opcodes = [[], [58], [66], [66, 9], [0x8042, 1, 2, 3, 4], [11, 7, 58], [11, 65535, 38, 1, 1, 58], [88, 0], [999 .. 1999]]
  mapM makeInvalidBytecode opcodes >>= printHeap
  showHeap ["bomb" := (error "forced" :: Int)] >>= putStr
  try (draw (directory ++ "/xs.bmp") ["xs" := xs]) >>= either (\e -> print (e :: IOException)) return
